"""Programs that tests run."""

import os
import random
import shutil
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress
from itertools import count
from urllib.parse import urlencode

import pytest


def streamids(*arguments, check=True, **options):
    command = [sys.executable, "-m", "streamids", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def installed(*names):
    """The path of the first of these on PATH."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


# Below the ports that the system hands out, and apart from those of the other test processes: nothing
# else takes one between `free_port` and its use, or while a broker restarts.
_FIRST_PORT = 10_000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 22)
_offsets = count(random.SystemRandom().randrange(1000))


def free_port():
    while True:
        port = _FIRST_PORT + next(_offsets) % 1000
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def fetch(address, data=None, query=None, **headers):
    """The status and body from a local server; status 0 if it is not up."""
    headers = {name.replace("_", "-"): text for name, text in headers.items()}
    request = urllib.request.Request(f"{address}?{urlencode(query)}" if query else address, data, headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=60
        ) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()
    except urllib.error.URLError:
        return 0, b""
