"""Polled messages, as one batch of columns per partition."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from confluent_kafka import Message
from numpy.typing import NDArray


class Partition(NamedTuple):
    topic: str
    number: int

    @property
    def key(self) -> str:
        """The key of messages about this partition."""
        return f"{self.topic}:{self.number}"

    def __str__(self) -> str:
        return f"{self.topic} partition {self.number}"


def partitions_of(topics: Iterable[str], counts: Mapping[str, int]) -> list[Partition]:
    return [Partition(topic, number) for topic in topics for number in range(counts.get(topic, 0))]


@dataclass(frozen=True)
class Batch:
    """Consecutive messages of one partition. Transaction markers and compaction leave gaps in `offsets`."""

    partition: Partition
    values: list[bytes | None]
    offsets: NDArray[np.int64]
    first_timestamp: float
    """Kafka's timestamp of the first message, in seconds."""


def split(messages: list[Message], topics: tuple[str, ...]) -> Iterator[Batch]:
    """Group data messages by partition, keeping their order."""
    if not messages:
        return
    # Mapping an unbound method keeps the per-message work in C.
    count = len(messages)
    keys = np.fromiter(map(Message.partition, messages), np.int64, count) * len(topics)
    if len(topics) > 1:
        places: dict[str | None, int] = {topic: place for place, topic in enumerate(topics)}
        keys += np.fromiter(map(places.__getitem__, map(Message.topic, messages)), np.int64, count)
    runs: dict[int, list[Message]] = {}
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(keys)) + 1).tolist(), count]):
        runs.setdefault(int(keys[start]), []).extend(messages[start:end])
    for key, run in runs.items():
        number, place = divmod(key, len(topics))
        yield Batch(
            Partition(topics[place], number),
            list(map(Message.value, run)),
            np.fromiter(map(Message.offset, run), np.int64, len(run)),
            run[0].timestamp()[1] / 1000,
        )
