"""How many partitions the profile stage has. A session keeps one count, and ends when the topic grows."""

import time
from concurrent.futures import Future

from streamids.kafka.background import in_background
from streamids.kafka.clients import new_admin
from streamids.kafka.embedded import is_embedded
from streamids.kafka.failover import list_topics
from streamids.kafka.interruptions import InterruptionError
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import ACTIVITY

_WATCH_SECONDS = 5.0


class PartitionCount:
    def __init__(self, settings: KafkaSettings) -> None:
        self.value = 1
        self._settings, self._topic = settings, settings.topic(ACTIVITY)
        self._look: Future[int] | None = None
        self._next_look = 0.0

    def connect(self) -> None:
        self._admin, self._look = new_admin(self._settings), None
        self.value, self._next_look = self._read(), time.monotonic() + _WATCH_SECONDS

    def check(self) -> None:
        """Never waits for Kafka."""
        if self._look and self._look.done():
            look, self._look, self._next_look = self._look, None, time.monotonic() + _WATCH_SECONDS
            if not look.exception():
                self.expect(look.result())
        if not self._look and time.monotonic() >= self._next_look:
            self._look = in_background("partition count", self._read)

    def expect(self, count: int) -> None:
        if count > self.value:
            raise InterruptionError(f"{self._topic} now has {count} partitions")

    def _read(self) -> int:
        cluster = list_topics(self._admin, self._topic)
        # The embedded broker gives every topic four.
        return 1 if is_embedded(cluster) else max(len(cluster.topics[self._topic].partitions), 1)
