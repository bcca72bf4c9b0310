"""Where partitions begin and end, and how far a group has got, for many partitions at once."""

import re
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from confluent_kafka import Consumer, IsolationLevel, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from streamids.kafka.batches import Partition
from streamids.kafka.failover import known_offset, through_failover
from streamids.kafka.snapshots import Bookmark

_FIRST, _END = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
_FINISHING, _STEP = ", finishing", ", step "


class Step(NamedTuple):
    """A change that a task made between two batches, and that the next owner can make again."""

    position: int
    """The next offset of the input at that moment."""
    mark: int
    """Tells the task what to do."""


class Committed(NamedTuple):
    offset: int
    bookmark: Bookmark | None
    """None if something other than a worker set the offset."""
    final_tick_follows: bool = False
    """Its owner runs `--until-end`, and may still write output for the input before this offset."""
    steps: tuple[Step, ...] = ()
    """Those since the snapshot."""

    @property
    def metadata(self) -> str:
        steps = "".join(f"{_STEP}{position}:{mark}" for position, mark in self.steps)
        return f"{self.bookmark}{steps}{_FINISHING * self.final_tick_follows}"

    @classmethod
    def parse(cls, offset: int, metadata: str) -> "Committed":
        bookmark = Bookmark.parse(metadata.removesuffix(_FINISHING).partition(_STEP)[0])
        steps = (Step(*map(int, found)) for found in re.findall(rf"{_STEP}(\d+):(\d+)", metadata))
        return cls(offset, bookmark, metadata.endswith(_FINISHING), tuple(steps) if bookmark else ())


def first_offsets(admin: AdminClient, partitions: Collection[Partition]) -> dict[Partition, int]:
    return _list(admin, partitions, _FIRST, IsolationLevel.READ_UNCOMMITTED)


def end_offsets(
    admin: AdminClient, partitions: Collection[Partition], *, past_open_transactions: bool
) -> dict[Partition, int]:
    isolation = IsolationLevel.READ_UNCOMMITTED if past_open_transactions else IsolationLevel.READ_COMMITTED
    return _list(admin, partitions, _END, isolation)


def committed_offsets(consumer: Consumer, partitions: Collection[Partition]) -> dict[Partition, Committed]:
    """Waits for any transaction that is still open on them, as the consumer is `read_committed`."""
    if not partitions:
        return {}
    found = {}
    for answer in through_failover(
        partial(consumer.committed, [TopicPartition(*each) for each in partitions])
    ):
        if answer.error:
            raise KafkaException(answer.error)
        if answer.offset >= 0:
            found[Partition(answer.topic, answer.partition)] = Committed.parse(
                answer.offset, answer.metadata or ""
            )
    return found


def _list(
    admin: AdminClient, partitions: Collection[Partition], which: OffsetSpec, isolation: IsolationLevel
) -> dict[Partition, int]:
    if not partitions:
        return {}

    def ask(seconds: float) -> dict[Partition, int]:
        # What the client remembers may be from before a partition was added, or its leader moved.
        for topic in {partition.topic for partition in partitions}:
            admin.list_topics(topic, timeout=seconds)
        asked = {TopicPartition(*partition): which for partition in partitions}
        answers = admin.list_offsets(asked, isolation_level=isolation, request_timeout=seconds)
        return {
            Partition(at.topic, at.partition): known_offset(answer.result().offset)
            for at, answer in answers.items()
        }

    return through_failover(ask)
