"""A process on chosen cores, with its CPU time and peak memory as seen from outside."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.running import pinned

STREAMIDS = (sys.executable, "-m", "streamids")
POLL_SECONDS, _QUIET_STEP = 0.02, 0.1
# Finding children means reading all of /proc.
_CHILDREN_SECONDS = 0.5


class Process:
    """It is not reaped before `close`, so its CPU time can still be read once it has ended."""

    def __init__(self, command, cores, environment=None):
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.started, self.peak_memory = time.monotonic(), 0
        self._process = psutil.Popen(
            pinned(command, cores), env=environment, stdout=subprocess.DEVNULL, stderr=self._errors
        )
        self._children, self._children_at = [], self.started

    @property
    def cpu(self):
        """User and system seconds of every thread, and of the children that have ended."""
        return sum(self._process.cpu_times()[:4])

    def has_ended(self):
        """Raises if it has failed. Call it often: this is when memory is read."""
        ending = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ending is None:
            self._read_memory()
        elif ending.si_status:
            self._errors.seek(0)
            command = " ".join(self._process.args[3:])
            raise RuntimeError(f"{command} ended with {ending.si_status}:\n{self._errors.read()[-3000:]}")
        return ending is not None

    def wait(self, is_done=lambda: False, seconds=300):
        """Seconds from its start until it ends, or until `is_done`."""
        deadline = time.monotonic() + seconds
        while not (self.has_ended() or is_done()):
            assert time.monotonic() < deadline, f"{self._process.args[3:]} is still running after {seconds} s"
            time.sleep(POLL_SECONDS)
        return time.monotonic() - self.started

    def wait_until_quiet(self, seconds):
        """Until it has used under a tenth of a core for that long."""
        readings, steps = [], round(seconds / _QUIET_STEP)
        while len(readings) <= steps or readings[-1] - readings[-1 - steps] > seconds / 10:
            assert len(readings) * _QUIET_STEP < 120, "it stays busy"
            time.sleep(_QUIET_STEP)
            readings.append(self.cpu)

    def signal(self, number):
        self._process.send_signal(number)

    def close(self):
        self._process.kill()
        self._process.wait()
        self._errors.close()

    def _read_memory(self):
        if time.monotonic() - self._children_at > _CHILDREN_SECONDS:
            self._children, self._children_at = self._process.children(recursive=True), time.monotonic()
        together = 0
        for each in (self._process, *self._children):
            with suppress(psutil.NoSuchProcess):
                together += each.memory_info().rss
        # The kernel's `ru_maxrss` would start from the benchmark's own size.
        own = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self._process.pid}/status").read_text())
        self.peak_memory = max(self.peak_memory, together, int(own[1]) * 1024 if own else 0)
