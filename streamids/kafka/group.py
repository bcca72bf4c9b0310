"""The detect stage's consumer group as the broker sees it, whether or not a worker is running."""

from collections.abc import Iterable
from typing import NamedTuple

from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import AdminClient

from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.clients import explained
from streamids.kafka.embedded import is_embedded
from streamids.kafka.offsets import end_offsets, first_offsets
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import FLOWS

_ANSWER_SECONDS = 10.0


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


def read_group(admin: AdminClient, settings: KafkaSettings, topics: Iterable[str] = ()) -> Group | None:
    """Covers the topics that the group reads or has read, or else `topics` and `PREFIX.flows`.

    None on the embedded broker, which describes no groups.
    """
    name = settings.prefix
    with explained(settings, f"look at the group {name}"):
        cluster = admin.list_topics(timeout=_ANSWER_SECONDS)
        if is_embedded(cluster):
            return None
        described = admin.describe_consumer_groups([name], request_timeout=_ANSWER_SECONDS)
        listed = admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(name)], request_timeout=_ANSWER_SECONDS
        )
        members = described[name].result().members
        assigned = {
            Partition(at.topic, at.partition)
            for member in members
            for at in member.assignment.topic_partitions
        }
        committed = {
            Partition(at.topic, at.partition): at.offset
            for at in listed[name].result().topic_partitions or ()
        }
        read = {partition.topic for partition in (*assigned, *committed)} or {*topics, settings.topic(FLOWS)}
        counts = {topic: len(found.partitions) for topic, found in cluster.topics.items()}
        partitions = partitions_of(sorted(read), counts)
        firsts = first_offsets(admin, partitions)
        ends = end_offsets(admin, partitions, past_open_transactions=False)
    positions = {
        at: Position(max(committed.get(at, 0), firsts[at]), ends[at], at in assigned) for at in partitions
    }
    return Group(len(members), positions)
