"""The messages of one transaction, held until it commits so that it can be tried again."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import orjson
from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streamids.kafka.batches import Partition
from streamids.kafka.message_size import in_parts, shortened
from streamids.kafka.snapshot_parts import PART_BYTES

log = logging.getLogger(__name__)

ANY_PARTITION = -1


def output_partition(source: Partition, partition_count: int) -> int:
    """Where an input partition's verdicts and snapshots go, in a topic of that many partitions."""
    return source.number % partition_count


class Run(NamedTuple):
    """Messages that differ only in their values."""

    topic: str
    partition: int
    key: str | None
    values: Sequence[bytes | None]
    on_delivery: Callable[[KafkaError | None, Message], None] | None = None


class Outbox:
    def __init__(self, partition_counts: Mapping[str, int], internal: Collection[str] = ()) -> None:
        """Only other stages read the `internal` topics."""
        self._partition_counts, self._internal = partition_counts, internal
        self.runs: list[Run] = []
        self.counts: Counter[str] = Counter()
        """Added to the worker's counters once the transaction has committed."""

    def send(self, topic: str, message: Any, key: str | None = None, partition: int = ANY_PARTITION) -> None:
        """Publish one message, as JSON unless it is bytes. Messages with the same key stay in order."""
        value = (
            message
            if isinstance(message, bytes)
            else orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)
        )
        if len(value) <= PART_BYTES:
            self.runs.append(Run(topic, partition, key, [value]))
        elif topic in self._internal:
            self.runs += [Run(topic, max(partition, 0), name, [part]) for name, part in in_parts(value)]
        else:
            self.counts.update(too_large=1)
            if fitted := shortened(value):
                self.runs.append(Run(topic, partition, key, [fitted]))
            else:
                log.error("Left %r out of %s: Kafka would refuse its %d bytes", key, topic, len(value))

    def send_in_order(self, topic: str, source: Partition, values: Sequence[bytes]) -> None:
        if values:
            self.runs.append(Run(topic, self.partition_for(topic, source), None, values))

    def deliver(self, producer: Producer, flush: Callable[[], object]) -> None:
        """Hand every message to the producer, and wait for the broker's answers."""
        for topic, partition, key, values, on_delivery in self.runs:
            queued: list[None] = []
            constants = [repeat(key), repeat(partition), *[repeat(on_delivery)] * bool(on_delivery)]
            while len(queued) < len(values):
                try:
                    # Mapped, `produce` is quicker than `produce_batch`, which wants a dict per message.
                    queued.extend(map(producer.produce, repeat(topic), values[len(queued) :], *constants))
                except BufferError:
                    if not len(producer):
                        raise KafkaException(KafkaError(KafkaError._QUEUE_FULL)) from None
                    flush()
                except KafkaException as failure:
                    error = failure.args[0]
                    raise KafkaException(KafkaError(error.code(), f"{topic}: {error.str()}")) from None
        flush()

    def scratch(self) -> "Outbox":
        """One like this, for output that is to be thrown away."""
        return Outbox(self._partition_counts, self._internal)

    def partition_for(self, topic: str, source: Partition) -> int:
        return output_partition(source, self._partition_counts[topic])
