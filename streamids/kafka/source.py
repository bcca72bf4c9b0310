"""A member of a consumer group, read in batches."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streamids.kafka.background import in_background
from streamids.kafka.batches import Batch, Partition, split
from streamids.kafka.clients import Properties, new_consumer
from streamids.kafka.interruptions import InterruptionError, interruptible
from streamids.kafka.settings import KafkaSettings

_FETCH_BYTES = 4 << 20
_CLOSE_SECONDS = 5.0
PROPERTIES = {
    "partition.assignment.strategy": "cooperative-sticky",
    # Input that retention took must be reported, not passed over.
    "auto.offset.reset": "error",
    "enable.auto.offset.store": False,
    # The only way to learn that a partition ends in transaction markers.
    "enable.partition.eof": True,
    "fetch.wait.max.ms": 250,
    # These bound memory, however far behind the worker is and however many partitions it has.
    "fetch.max.bytes": _FETCH_BYTES,
    "queued.max.messages.kbytes": 24 << 10,
    "queued.min.messages": 40_000,
    # New partitions are noticed this soon.
    "topic.metadata.refresh.interval.ms": 5000,
    "reconnect.backoff.max.ms": 2000,
}


def fetch_properties(partition_count: int) -> Properties:
    """A batch has a fixed cost. Where several partitions would fill a fetch anyway, they take turns."""
    return {"max.partition.fetch.bytes": _FETCH_BYTES} if partition_count >= 4 else {}


@dataclass(frozen=True)
class Polled:
    batches: list[Batch]
    ends: dict[Partition, int]
    """Partitions that were read to their end, and the offset there."""

    def __bool__(self) -> bool:
        return bool(self.batches or self.ends)


class Source:
    """Calls back only from inside `poll`. `on_assign` returns the offsets to read from."""

    def __init__(
        self,
        settings: KafkaSettings,
        topics: tuple[str, ...],
        properties: Properties,
        on_assign: Callable[[list[Partition]], Mapping[Partition, int]],
        on_revoke: Callable[[list[Partition]], None],
    ) -> None:
        self._settings, self._topics = settings, topics
        self._on_assign, self._on_revoke = on_assign, on_revoke
        self._revoked: set[Partition] = set()
        self._failure: Exception | None = None
        self._closed = False
        self.joined = False
        self.consumer = new_consumer(settings, {**PROPERTIES, **properties})
        self.consumer.subscribe(
            list(topics),
            on_assign=self._guarded(self._assign),
            on_revoke=self._guarded(self._revoke),
            on_lost=self._guarded(self._lose),
        )

    def poll(self, most: int, seconds: float, patience: float = 0) -> Polled:
        """Gather for `seconds`. If that brings nothing, wait up to `patience` more for the first message."""
        self._revoked.clear()
        with interruptible(self._settings, f"read {', '.join(self._topics)}"):
            messages = self.consumer.consume(most, seconds)
            if patience and not (messages or self._revoked or self._failure):
                messages = self.consumer.consume(1, patience)
                messages += self.consumer.consume(most - 1, 0) if messages else []
            errors = list(map(Message.error, messages))
            ends = {}
            if self._failure is None and any(errors):
                ends = _ends([message for message, error in zip(messages, errors, strict=True) if error])
                messages = [message for message, error in zip(messages, errors, strict=True) if not error]
        if self._failure:
            raise self._failure
        # A partition can be revoked after some of its messages have been gathered.
        return Polled(
            [batch for batch in split(messages, self._topics) if batch.partition not in self._revoked],
            {partition: end for partition, end in ends.items() if partition not in self._revoked},
        )

    def known_end(self, partition: Partition) -> int:
        """As of the last fetch; negative before the first."""
        return self.consumer.get_watermark_offsets(TopicPartition(*partition), cached=True)[1]

    def close(self) -> None:
        """librdkafka takes no timeout here, and may never return if the group is rebalancing."""
        self._closed = True
        wait([in_background("close", self.consumer.close)], _CLOSE_SECONDS)

    def _guarded(self, handle: Callable[[list[Partition]], None]) -> Callable[[Consumer, Any], None]:
        """Keep a callback's exception for `poll` to raise, rather than send it through librdkafka."""

        def callback(_consumer: Consumer, given: Collection[TopicPartition]) -> None:
            if self._failure is None and not self._closed:
                try:
                    handle(sorted(Partition(each.topic, each.partition) for each in given))
                except Exception as failure:
                    self._failure = failure

        return callback

    def _assign(self, partitions: list[Partition]) -> None:
        if self._revoked.intersection(partitions):
            raise InterruptionError("A partition left and came back within one poll")
        starts = self._on_assign(partitions) if partitions else {}
        with interruptible(self._settings, "take over partitions"):
            self.consumer.incremental_assign([TopicPartition(*each, starts[each]) for each in partitions])
        self.joined = True

    def _revoke(self, partitions: list[Partition]) -> None:
        self._revoked.update(partitions)
        self._on_revoke(partitions)

    def _lose(self, _partitions: list[Partition]) -> None:
        raise InterruptionError("This worker was out of touch for too long, and lost its partitions")


def _ends(events: list[Message]) -> dict[Partition, int]:
    ends = {}
    for event in events:
        error = event.error()
        if error is None or error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)
        ends[Partition(event.topic() or "", event.partition() or 0)] = event.offset() or 0
    return ends
