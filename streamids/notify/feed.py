"""The alerts topic, read into one destination's backlog."""

import logging
import time
from collections.abc import Iterator

import orjson
from confluent_kafka import Message

from streamids.alerts.assessment import SEVERITIES
from streamids.alerts.shapes import native
from streamids.errors import StreamidsError
from streamids.kafka.reader import TopicReader, place_of
from streamids.notify.backlog import Backlog
from streamids.notify.notices import Alert

log = logging.getLogger(__name__)

_PAUSE_SECONDS, _LONGEST_READ_SECONDS = 0.25, 2
_LONGEST_ID = 200


class AlertFeed:
    def __init__(self, reader: TopicReader, offsets: dict[int, int], until_end: bool) -> None:
        self._reader, self._until_end = reader, until_end
        self.offsets: dict[int, int] = {}
        """Of the next message for the backlog, by partition."""
        self._ends: dict[int, int] = {}
        for partition in reader.partitions:
            first, self._ends[partition] = reader.bounds(partition)
            stored = offsets.get(partition, first)
            if stored < first:
                log.warning("Some of %s may have expired before it was told", reader.topic)
            # Past the end, the topic has been made again.
            self.offsets[partition] = stored if first <= stored <= self._ends[partition] else first
        self._messages: Iterator[Message | None] | None = None
        self.is_finished = False

    def fill(self, backlog: Backlog) -> None:
        """Read until there is a pause, or the backlog is full. The rest waits in Kafka."""
        # An error ends the generator, and the next call starts another.
        messages, self._messages = self._messages or self._read(), None
        while not backlog.is_full and (message := next(messages, None)) is not None:
            partition, offset = place_of(message)
            if alert := _alert_in(message):
                backlog.add(alert, partition, offset)
            else:
                log.warning("Passed over %s:%d:%d, which is no alert", self._reader.topic, partition, offset)
            self.offsets[partition] = offset + 1
        self._messages = messages

    def _read(self) -> Iterator[Message | None]:
        """None marks a pause."""
        self._reader.seek(self.offsets)
        yield from self._reader.to_end(self._ends)
        self.is_finished = self._until_end
        while not self._until_end:
            yield None
            deadline = time.monotonic() + _LONGEST_READ_SECONDS
            while time.monotonic() < deadline and (messages := self._reader.poll(_PAUSE_SECONDS)):
                yield from messages


def _alert_in(message: Message) -> Alert | None:
    """Other programs can write to the topic too."""
    try:
        alert = native(orjson.loads(message.value() or b""))
    except (StreamidsError, orjson.JSONDecodeError):
        return None
    has_words = all(isinstance(alert.get(name), str) for name in ("severity", "title", "summary"))
    return (
        alert if has_words and alert["severity"] in SEVERITIES and len(alert["id"]) <= _LONGEST_ID else None
    )
