"""Whether detection has stopped, judged from the broker, so that it is known when no worker can say."""

import threading
import time
from collections.abc import Collection

from streamids.errors import StreamidsError
from streamids.kafka.clients import new_admin
from streamids.kafka.group import Group, read_group
from streamids.kafka.settings import KafkaSettings
from streamids.worker.watch import Watch

_CHECK_SECONDS = 3


class Health:
    def __init__(self, patience: float) -> None:
        """Trouble counts once it has lasted for `patience` seconds, so that a restart wakes nobody."""
        self._patience, self._watch = patience, Watch()
        self._since: float | None = None
        self._troubles: dict[str, str] = {}
        self._judging = self._idle = False

    def follow(self, settings: KafkaSettings, stop: threading.Event) -> None:
        admin = new_admin(settings)
        while True:
            try:
                if group := read_group(admin, settings):
                    self.observe(group, time.time())
            except StreamidsError as error:
                self._judge({"no-broker": f"Kafka does not say whether detection runs. {error}"}, time.time())
                # A client that has failed may remember a cluster that is gone.
                admin = new_admin(settings)
            if stop.wait(_CHECK_SECONDS):
                return

    def observe(self, group: Group, now: float) -> None:
        before = self._watch.group
        self._watch.update(group, now)
        self._judge({trouble.kind: trouble.text for trouble in self._watch.troubles()}, now)
        if self._since is None:
            self._judging |= before is not None and _done(group) > _done(before)
            self._idle = not any(position.lag for position in group.partitions.values())

    def news(self, told: Collection[str]) -> dict[str, str] | None:
        """For one who was `told` of these kinds of trouble: the present ones if any is new, an empty
        table if detection has resumed, and otherwise None."""
        if troubles := self._troubles:
            return troubles if troubles.keys() - set(told) else None
        # A watch that has only just begun sees no stall and no silence, so resuming takes evidence.
        resumed = self._judging or (self._idle and "no-traffic" not in told)
        return {} if told and resumed else None

    def _judge(self, troubles: dict[str, str], now: float) -> None:
        if not troubles:
            self._since, self._troubles = None, {}
            return
        self._judging = self._idle = False
        self._since = now if self._since is None else self._since
        if now - self._since >= self._patience:
            self._troubles = troubles


def _done(group: Group) -> int:
    return sum(position.done for position in group.partitions.values())
