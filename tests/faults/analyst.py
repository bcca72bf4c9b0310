"""Works the queue of a `streamids console` process while the faults strike."""

import threading
from collections import defaultdict
from contextlib import suppress
from ipaddress import ip_address
from itertools import count, cycle

import orjson

from streamids.kafka.background import in_background
from tests.apache_kafka.deployment import wait_for
from tests.faults.traffic import SCANNERS
from tests.programs import fetch, free_port

_PAUSE = 2
_ACTIONS = ("acknowledged", "allow", "resolved", "acknowledged", "dismissed")


class Console:
    def __init__(self, deployment):
        self._port = free_port()
        self.process = deployment.start("console", "--port", self._port)

    def ask(self, path, document=None):
        """The answer; None unless it is a success."""
        assert self.process.poll() is None, f"the console stopped by itself:\n{self.process.log.read_text()}"
        body, address = document and orjson.dumps(document), f"http://127.0.0.1:{self._port}/api/{path}"
        with suppress(OSError):
            status, answer = fetch(address, body, Content_Type="application/json")
            return orjson.loads(answer) if status == 200 else None
        return None

    def show(self, alert_ids):
        wait_for(lambda: (totals := self.ask("totals")) and not totals["loading"], 180)
        return {name: self.ask(f"alerts/{name}") for name in alert_ids}


class Analyst:
    """Acts on the scanners' alerts, and tries each action again until the console says that it is saved."""

    def __init__(self, deployment):
        self.console = Console(deployment)
        self.changes = defaultdict(list)
        """The state and note of each, by alert."""
        self.allowed = {}
        """The rule's id and its host, by alert."""
        self._done = threading.Event()

    def __enter__(self):
        self._work_done = in_background("analyst", self._work)
        return self

    def __exit__(self, failure, *_):
        self._done.set()
        if not failure:
            self._work_done.result()

    def check(self):
        if self._work_done.done():
            self._work_done.result()

    def _work(self):
        actions, notes = cycle(_ACTIONS), count()
        while not self._done.wait(_PAUSE):
            if not (alert := self._next_alert()):
                continue
            if (action := next(actions)) == "allow":
                rule = self._save("rules", {"rule": {"network": alert["host"], "side": "source"}})
                self.allowed[alert["id"]] = rule["id"], alert["host"]
            else:
                note = f"note {next(notes)}"
                self._save("triage", {"id": alert["id"], "state": action, "note": note})
                self.changes[alert["id"]].append((action, note))

    def _next_alert(self):
        """One that is new or acknowledged, so that some alerts have several changes."""
        listing = self.console.ask("alerts?severity=medium") or {"alerts": []}
        for alert in listing["alerts"]:
            is_open = alert["state"] in ("new", "acknowledged") and alert["id"] not in self.allowed
            if is_open and alert["kind"] == "scan" and ip_address(alert["host"]) in SCANNERS:
                return alert
        return None

    def _save(self, path, document):
        return wait_for(lambda: self.console.ask(path, document), 240, every=1)
