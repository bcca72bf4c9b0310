"""The real worker, as a child process."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from streamids.errors import StreamidsError
from streamids.kafka.settings import KafkaSettings

_FINISH_SECONDS = 120


class ChildWorker:
    def __init__(self, process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
        self._process, self._log = process, log

    def check(self) -> None:
        if self._process.poll():
            self._log.seek(0)
            said = self._log.read().decode(errors="replace").strip().removeprefix("Error: ")
            raise StreamidsError(f"The worker stopped: {said or f'exit status {self._process.returncode}'}")

    def finish(self) -> None:
        """Have it publish its last metrics and alerts, and exit."""
        self._process.send_signal(signal.SIGUSR1)
        try:
            self._process.wait(_FINISH_SECONDS)
        except subprocess.TimeoutExpired:
            raise StreamidsError(f"The worker did not finish within {_FINISH_SECONDS} s") from None
        self.check()


@contextmanager
def child_worker(kafka: KafkaSettings, flags: Sequence[str]) -> Iterator[ChildWorker]:
    command = [
        *(sys.executable, "-P", "-m", "streamids", "worker", f"--broker={kafka.broker}"),
        *("--monitor-port=0", "--log-level=error", *flags),
    ]
    # Settings for a real cluster, such as its topics and passwords, do not apply here.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STREAMIDS_")}
    environment["STREAMIDS_ALERT_UPDATE_SECONDS"] = "1"
    # In a process group of its own, it does not get the terminal's Ctrl-C, and can be finished in order.
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
        ) as process,
    ):
        try:
            yield ChildWorker(process, log)
        finally:
            process.kill()
