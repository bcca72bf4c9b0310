"""No output damages an input, and a write that fails leaves the old file."""

import subprocess
import sys
from contextlib import suppress

import orjson
import pytest

from streamids.atomic import replacing, write_atomically
from streamids.formats.sensors import zeek
from tests.programs import streamids

FLOW = orjson.dumps(zeek.SENSOR.example) + b"\n"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "logs").mkdir()
    (path := tmp_path / "logs/conn.log").write_bytes(FLOW)
    return path


def test_a_failure_leaves_the_old_file_and_nothing_else(log):
    with suppress(KeyboardInterrupt), replacing(log) as sink:
        sink.write(b"half")
        raise KeyboardInterrupt
    assert (log.read_bytes(), list(log.parent.iterdir())) == (FLOW, [log])


def test_a_link_is_followed_and_permissions_are_kept(log, tmp_path):
    log.chmod(0o600)
    (link := tmp_path / "link").symlink_to(log)
    write_atomically(link, b"new")
    assert (link.is_symlink(), log.read_bytes(), log.stat().st_mode & 0o777) == (True, b"new", 0o600)


def test_a_full_disk_does_not_destroy_a_commands_old_output(log):
    # `preexec_fn` would run Python in a fork, which JAX's threads can deadlock.
    command = ["prlimit", "--fsize=1000", sys.executable, "-B", "-m", "streamids", "generate", log]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"File too large: '{log}'" in done.stderr
    assert (log.read_bytes(), list(log.parent.iterdir())) == (FLOW, [log])


@pytest.mark.parametrize("way", ["standard input", "hard link", "link in a folder"])
def test_an_input_under_another_name_is_refused_as_output(log, tmp_path, way):
    other = tmp_path / "other.log"
    if way == "hard link":
        other.hardlink_to(log)
    elif way == "link in a folder":
        log.rename(other)
        log.symlink_to(other)
    given, output = {"standard input": ("-", log), "hard link": (log, other)}.get(way, (log.parent, other))
    with log.open("rb") as stdin:
        done = streamids("scan", given, "--verdicts", output, check=False, stdin=stdin)
    assert (done.returncode, log.read_bytes()) == (1, FLOW)
    assert "is also an input" in done.stderr


def test_read_does_not_append_to_its_own_input(log):
    with log.open("ab") as stdout:
        done = subprocess.run([sys.executable, "-m", "streamids", "read", log], stdout=stdout, timeout=600)
    assert (done.returncode, log.read_bytes()) == (1, FLOW)
