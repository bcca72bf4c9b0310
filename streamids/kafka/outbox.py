"""The messages of one transaction, held until it commits so that it can be tried again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from streamids.kafka.batches import Partition

ANY_PARTITION = -1


def output_partition(source: Partition, partition_count: int) -> int:
    """Where an input partition's verdicts and snapshots go, in a topic of that many partitions."""
    return source.number % partition_count


class Outbox:
    def __init__(self, partition_counts: Mapping[str, int]) -> None:
        self._partition_counts = partition_counts
        self.messages: defaultdict[Partition, list[dict[str, Any]]] = defaultdict(list)
        self.counts: Counter[str] = Counter()
        """Added to the worker's counters once the transaction has committed."""
        self.size = 0

    def send(self, topic: str, message: Any, key: str | None = None, partition: int = ANY_PARTITION) -> None:
        """Publish one message as JSON. Messages with the same key stay in order."""
        value = orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)
        self.add(topic, partition, [{"key": key, "value": value}])

    def send_in_order(self, topic: str, source: Partition, values: Iterable[bytes]) -> None:
        self.add(topic, self.partition_for(topic, source), [{"value": value} for value in values])

    def add(self, topic: str, partition: int, messages: list[dict[str, Any]]) -> None:
        """Publish messages in the shape that `Producer.produce_batch` takes."""
        if messages:
            self.messages[Partition(topic, partition)] += messages
            self.size += len(messages)

    def scratch(self) -> "Outbox":
        """One like this, for output that is to be thrown away."""
        return Outbox(self._partition_counts)

    def partition_for(self, topic: str, source: Partition) -> int:
        return output_partition(source, self._partition_counts[topic])
