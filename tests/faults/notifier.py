"""A `streamids notify` process, the web server that it tells, and the fault that strikes it."""

import threading
from typing import NamedTuple

from tests.notify.receivers import Web

_DELIVERY_SECONDS = 6


class Told(NamedTuple):
    life: int
    """How often the notifier had been killed."""
    alerts: list[tuple[str, str]]
    """The id and severity of each that the message told of."""


class Notifier:
    def __init__(self, deployment):
        self.told: list[Told] = []
        self._deployment, self._web = deployment, Web(self._receive).start()
        self._life, self._is_doomed, self._killed = 0, False, threading.Event()
        self._process = self._start()

    def kill_notifier(self):
        """If a message comes soon, between its arrival and the answer, which is the worst moment."""
        self.check()
        self._killed.clear()
        self._is_doomed = True
        self._killed.wait(_DELIVERY_SECONDS)
        self._is_doomed = False
        self._process.kill()
        self._process.wait()
        self._life += 1
        self._process = self._start()

    def check(self):
        assert self._process.poll() is None, (
            f"the notifier stopped by itself:\n{self._process.log.read_text()}"
        )

    def finish(self):
        self.check()
        self._process.terminate()
        assert self._process.wait(120) == 0, self._process.log.read_text()
        self._deployment.run("notify", "--to", self._web.url, "--until-end")

    def close(self):
        self._web.close()

    def _start(self):
        return self._deployment.start("notify", "--to", self._web.url)

    def _receive(self, document):
        alerts = [
            (each["id"], each["severity"]) for each in document.get("alerts", [document]) if "id" in each
        ]
        if alerts:
            self.told.append(Told(self._life, alerts))
        if self._is_doomed:
            self._process.kill()
            self._killed.set()
        return 200
