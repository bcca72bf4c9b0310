"""Writes flows to a topic. Each one is delivered, or counted as too large, or the writer raises."""

from collections.abc import Sequence
from itertools import cycle, repeat

from confluent_kafka import KafkaError, KafkaException, Message

from streamids.errors import StreamidsError
from streamids.kafka.clients import describe, explained, new_producer
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import partition_counts

PRODUCER_PROPERTIES = {
    "delivery.report.only.error": True,
    "message.timeout.ms": 60_000,
    "queue.buffering.max.kbytes": 64 << 10,
}
_BY_KEY = -1


class FlowWriter:
    """Flows without keys go to each partition in turn, so that a replay is repeatable."""

    def __init__(self, settings: KafkaSettings, topic: str, partition: int | None = None) -> None:
        self.written = self.too_large = 0
        self._settings, self._topic = settings, topic
        self._failures = 0
        self._first_failure: KafkaError | None = None
        count = partition_counts(settings).get(topic, 0)
        if (partition or 0) >= count:
            raise StreamidsError(f"{topic} has no partition {partition or 0}")
        self._partitions = cycle(range(count) if partition is None else [partition])
        self._producer = new_producer(settings, PRODUCER_PROPERTIES | {"on_delivery": self._failed})

    def write(self, values: Sequence[bytes], keys: Sequence[str | None] | None = None) -> None:
        produce, topic = self._producer.produce, self._topic
        partitions = repeat(_BY_KEY) if keys else self._partitions
        for value, key, partition in zip(values, keys or repeat(None), partitions, strict=False):
            try:
                produce(topic, value, key, partition)
            except (BufferError, KafkaException):
                self._insist(value, key, partition)
        self.written += len(values)
        self._poll(0)

    def flush(self) -> None:
        """Wait until the broker has acknowledged every flow."""
        with explained(self._settings, f"write to {self._topic}"):
            self._producer.flush()
        self._poll(0)

    def _insist(self, value: bytes, key: str | None, partition: int) -> None:
        while True:
            self._poll(0.01)
            with explained(self._settings, f"write to {self._topic}"):
                try:
                    self._producer.produce(self._topic, value, key, partition)
                    return
                except BufferError:
                    continue
                except KafkaException as failure:
                    if failure.args[0].code() != KafkaError.MSG_SIZE_TOO_LARGE:
                        raise
                    self.written, self.too_large = self.written - 1, self.too_large + 1
                    return

    def _poll(self, timeout: float) -> None:
        with explained(self._settings, f"write to {self._topic}"):
            self._producer.poll(timeout)
        if self._first_failure:
            cause = describe(self._settings, self._first_failure)
            raise StreamidsError(
                f"Stopped, as {self._failures:,} or more flows did not reach {self._topic}: {cause}"
            )

    def _failed(self, error: KafkaError, _: Message) -> None:
        self._failures += 1
        self._first_failure = self._first_failure or error
