"""The detect stage's consumer group as the broker sees it, whether or not a worker is running."""

from collections.abc import Iterable
from concurrent.futures import wait
from contextlib import closing
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConsumerGroupDescription  # type: ignore[attr-defined]

from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.clients import explained, new_admin, new_consumer
from streamids.kafka.embedded import is_embedded
from streamids.kafka.failover import through_failover
from streamids.kafka.offsets import committed_offsets, end_offsets, first_offsets
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import FLOWS

_ANSWER_SECONDS = 10.0
_LONGEST_REQUEST_SECONDS = 3600


class Position(NamedTuple):
    done: int
    """The offset of the next message to be judged."""
    end: int
    assigned: bool

    @property
    def lag(self) -> int:
        return max(self.end - self.done, 0)


class Group(NamedTuple):
    workers: int
    partitions: dict[Partition, Position]


def describe_group(settings: KafkaSettings, name: str) -> ConsumerGroupDescription:
    """Raises KafkaException.

    librdkafka aborts the process if it reaches a coordinator after the request for it has timed out
    (github.com/confluentinc/librdkafka/issues/4605). So it never does: its client is dropped instead.
    """

    def ask(seconds: float) -> ConsumerGroupDescription:
        admin = new_admin(settings)
        answer = admin.describe_consumer_groups([name], request_timeout=_LONGEST_REQUEST_SECONDS)[name]
        if not wait([answer], seconds).done:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
        description: ConsumerGroupDescription = answer.result()
        return description

    return through_failover(ask)


def read_group(admin: AdminClient, settings: KafkaSettings, topics: Iterable[str] = ()) -> Group | None:
    """Covers the topics that the group reads or has read, or else `topics` and `PREFIX.flows`.

    None on the embedded broker, which describes no groups.
    """
    name = settings.prefix
    with explained(settings, f"look at the group {name}"):
        cluster = through_failover(lambda seconds: admin.list_topics(timeout=seconds), _ANSWER_SECONDS)
        if is_embedded(cluster):
            return None
        counts = {topic: len(found.partitions) for topic, found in cluster.topics.items()}
        if not counts:
            return Group(0, {})
        # librdkafka's admin client crashes if it asks for offsets while the group's coordinator moves.
        with closing(
            new_consumer(settings, {"group.id": name, "isolation.level": "read_uncommitted"})
        ) as group:
            found = committed_offsets(group, partitions_of(counts, counts))
        committed = {at: each.offset for at, each in found.items()}
        members = describe_group(settings, name).members
        places = (at for member in members for at in member.assignment.topic_partitions)
        assigned = {Partition(at.topic, at.partition) for at in places}
        if hidden := {at.topic for at in assigned} - counts.keys():
            raise StreamidsError(
                f"The workers read {min(hidden)}, which is gone or which this account cannot see."
            )
        read = {partition.topic for partition in (*assigned, *committed)} or {*topics, settings.topic(FLOWS)}
        partitions = partitions_of(sorted(read), counts)
        firsts = first_offsets(admin, partitions)
        ends = end_offsets(admin, partitions, past_open_transactions=False)
    positions = {
        at: Position(max(committed.get(at, 0), firsts[at]), ends[at], at in assigned) for at in partitions
    }
    return Group(len(members), positions)
