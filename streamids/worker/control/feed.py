"""The control topic, read by offset: the newest events from memory, older ones from Kafka."""

import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator

from confluent_kafka import Message
from pydantic import ValidationError

from streamids.kafka.interruptions import interruptible
from streamids.kafka.reader import TopicReader, place_of
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import CONTROL
from streamids.worker.control.events import EVENTS, Event

log = logging.getLogger(__name__)

_IN_MEMORY = 2000
# Every partition trains at each step of `end`, so examples are gathered for this long first.
_EXAMPLE_SECONDS = 2.0


class ControlFeed:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._reader = TopicReader(settings, settings.topic(CONTROL), {"fetch.wait.max.ms": 500})
        self.end = self._received = self._remembered_from = 0
        self._held_until = 0.0
        self._recent: deque[tuple[int, Event]] = deque()
        self.topic_id = self._reader.topic_id
        self._start_at_end()

    def poll(self) -> None:
        for message in self._reader.poll(0):
            if place_of(message)[1] < self._received:  # the topic was made again
                self._start_at_end()
                return
            self._recent += read_events([message])
            self._received = place_of(message)[1] + 1
            if not (message.key() or b"").startswith(b"lesson"):
                self._held_until = 0.0
        while len(self._recent) > _IN_MEMORY:
            self._remembered_from = self._recent.popleft()[0] + 1
        if self._received > self.end and time.monotonic() >= self._held_until:
            self.end, self._held_until = self._received, time.monotonic() + _EXAMPLE_SECONDS

    def catch_up(self) -> None:
        """Move `end` to the topic's present end, even if the events have not arrived."""
        with interruptible(self._settings, "read control events"):
            self._reader.settled_bounds(0)
            self._start_at_end()

    def between(self, start: int, end: int) -> Iterator[tuple[int, Event]]:
        """Events with their offsets."""
        if start >= end:
            return
        # After a crash, every partition asks for the same few events, a step at a time.
        if start < self._remembered_from and self._received - start <= _IN_MEMORY:
            self._recent.extendleft(reversed(list(self._stored(start, self._remembered_from))))
            self._remembered_from = start
        if start < (stored_end := min(end, self._remembered_from)):
            yield from self._stored(start, stored_end)
        yield from [(offset, event) for offset, event in self._recent if start <= offset < end]

    def close(self) -> None:
        self._reader.close()

    def _stored(self, start: int, end: int) -> Iterator[tuple[int, Event]]:
        with (
            interruptible(self._settings, "read control events"),
            TopicReader(self._settings, self._reader.topic) as older,
        ):
            older.seek({0: start})
            yield from read_events(older.to_end({0: end}))

    def _start_at_end(self) -> None:
        self.end = self._received = self._remembered_from = self._reader.bounds(0)[1]
        self._recent.clear()
        self._reader.seek({0: self.end})


def read_events(messages: Iterable[Message]) -> Iterator[tuple[int, Event]]:
    for message in messages:
        offset = place_of(message)[1]
        try:
            yield offset, EVENTS.validate_json(message.value() or b"")
        except ValidationError:
            log.warning(
                "Passed over offset %d of %s: not an event that this release knows", offset, message.topic()
            )
