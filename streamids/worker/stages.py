"""The stages that a worker runs."""

from contextlib import closing
from functools import partial

from streamids.kafka.batches import Partition
from streamids.kafka.clients import explained, new_admin, new_consumer
from streamids.kafka.offsets import committed_offsets, end_offsets
from streamids.kafka.topics import SUMMARIES, partition_counts
from streamids.worker.alert import ALERT, Alerting
from streamids.worker.detect import DETECT, ApplyControl, Detect
from streamids.worker.labels.stage import label_stage
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage
from streamids.worker.status import WorkerStatus


def build_stages(settings: WorkerSettings, status: WorkerStatus, apply_control: ApplyControl) -> list[Stage]:
    kafka = settings.kafka
    return [
        Stage(
            DETECT,
            kafka.prefix,
            settings.input_topics,
            partial(Detect, settings, status, apply_control),
            new_starts=_ends_of_unread_topics(settings) if settings.from_ == "latest" else {},
        ),
        Stage(
            ALERT,
            kafka.topic(ALERT),
            (kafka.topic(SUMMARIES),),
            partial(Alerting, settings),
            is_internal=True,
        ),
        label_stage(settings),
    ]


def _ends_of_unread_topics(settings: WorkerSettings) -> dict[Partition, int]:
    """A partition added to a topic that the group already reads must lose nothing, so it is left out."""
    kafka, counts = settings.kafka, partition_counts(settings.kafka)
    partitions = [
        Partition(topic, number) for topic in settings.input_topics for number in range(counts.get(topic, 0))
    ]
    consumer = new_consumer(kafka, {"group.id": kafka.prefix})
    with closing(consumer), explained(kafka, "find the end of the input"):
        read = {partition.topic for partition in committed_offsets(consumer, partitions)}
        unread = [partition for partition in partitions if partition.topic not in read]
        return end_offsets(new_admin(kafka), unread, past_open_transactions=False)
