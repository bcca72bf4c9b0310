"""The stages that a worker runs, and the control events that reach them."""

from contextlib import ExitStack, closing
from functools import cache, partial
from typing import Any

from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.clients import new_admin, new_consumer
from streamids.kafka.interruptions import interruptible
from streamids.kafka.offsets import committed_offsets, end_offsets
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.topics import ACTIVITY, REJECTS, SUMMARIES, VERDICTS, partition_counts
from streamids.pipeline.stream import Stream
from streamids.worker.alert import ALERT, Alerting
from streamids.worker.control.client import DETECT, PROFILE
from streamids.worker.control.events import Event
from streamids.worker.control.log import Applied, ControlLog
from streamids.worker.detect import Detect
from streamids.worker.labels.stage import label_stage
from streamids.worker.profiling.partition_count import PartitionCount
from streamids.worker.profiling.stage import Profiling
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage
from streamids.worker.status import WorkerStatus


class Stages:
    """Outlives the sessions. Whatever asks Kafka happens in `connect`, so that it is tried again."""

    def __init__(self, settings: WorkerSettings, status: WorkerStatus) -> None:
        kafka = self._kafka = settings.kafka
        self._profile_partitions = PartitionCount(kafka)
        detect = Stage(
            DETECT,
            kafka.prefix,
            settings.input_topics,
            partial(Detect, settings, status, self._apply_control, self._profile_partitions),
            new_starts=cache(partial(_ends_of_unread_topics, settings))
            if settings.from_ == "latest"
            else dict,
            answers_in=tuple(map(kafka.topic, (VERDICTS, REJECTS, ACTIVITY))),
        )
        profile = Stage(
            PROFILE,
            kafka.topic(PROFILE),
            (kafka.topic(ACTIVITY),),
            partial(Profiling, settings, self._profile_partitions),
            is_internal=True,
            keeps_history=False,
        )
        alert = Stage(
            ALERT,
            kafka.topic(ALERT),
            (kafka.topic(SUMMARIES),),
            partial(Alerting, settings, self._alert_events),
            is_internal=True,
        )
        self.all = [detect, profile, alert, label_stage(settings)]

    def connect(self, cleanup: ExitStack) -> None:
        with interruptible(self._kafka, "find where to start"):
            self._profile_partitions.connect()
            for stage in self.all:
                stage.new_starts()
            self._control = cleanup.enter_context(closing(ControlLog(self._kafka)))

    def poll_control(self) -> None:
        self._profile_partitions.check()
        with interruptible(self._kafka, "read control events"):
            self._control.poll()

    def catch_up_on_control(self) -> None:
        self._control.catch_up()

    def _apply_control(self, stream: Stream, state: dict[str, Any], until: int | None) -> Applied:
        with interruptible(self._kafka, "read control events"):
            return self._control.apply(stream, state, until)

    def _alert_events(self, state: dict[str, Any]) -> list[Event]:
        with interruptible(self._kafka, "read control events"):
            return self._control.alert_events(state)


def _ends_of_unread_topics(settings: WorkerSettings) -> dict[Partition, int]:
    """A partition added to a topic that the group already reads must lose nothing, so it is left out."""
    kafka = settings.kafka
    partitions = partitions_of(settings.input_topics, partition_counts(kafka))
    with closing(new_consumer(kafka, {"group.id": kafka.prefix})) as consumer:
        read = {partition.topic for partition in committed_offsets(consumer, partitions)}
    if read != set(settings.input_topics):  # offsets go when they expire, and with a deleted topic
        with SnapshotReader(kafka) as snapshots:
            read |= {manifest.topic for manifest in snapshots.manifests()}
    unread = [partition for partition in partitions if partition.topic not in read]
    return end_offsets(new_admin(kafka), unread, past_open_transactions=False)
