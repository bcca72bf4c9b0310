"""Background jobs whose failures show on the page."""

import logging
import threading
from collections.abc import Callable

from streamids.errors import StreamidsError
from streamids.kafka.settings import KafkaSettings
from streamids.web.picture import Picture

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 2


class Threads:
    def __init__(self, settings: KafkaSettings, picture: Picture) -> None:
        self.settings, self.picture, self.stopped = settings, picture, threading.Event()
        self._threads: list[threading.Thread] = []

    def repeat(self, subject: str, job: Callable[[], bool | None]) -> None:
        """Run `job` until it returns True. While it fails, the page says why."""

        def run() -> None:
            while not self.stopped.is_set():
                try:
                    is_done = job()
                    self.report(subject, None)
                    if is_done:
                        return
                except StreamidsError as problem:
                    self.report(subject, str(problem))
                except Exception as error:
                    log.exception("Reading %s failed", subject)
                    self.report(subject, f"Reading {subject} failed: {error!r}. See the console's log.")
                self.stopped.wait(_PAUSE_SECONDS)
            self.report(subject, None)

        self._threads.append(threading.Thread(target=run, name=subject, daemon=True))
        self._threads[-1].start()

    def report(self, subject: str, problem: str | None) -> None:
        with self.picture.lock:
            before = self.picture.problems.pop(subject, None)
            if problem:
                self.picture.problems[subject] = problem
        if problem and problem != before:
            log.warning("%s", problem)

    def stop(self) -> list[threading.Thread]:
        self.stopped.set()
        return self._threads
