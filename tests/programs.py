"""Programs that tests run."""

import shutil
import socket
import subprocess
import sys
import urllib.error
import urllib.request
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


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
