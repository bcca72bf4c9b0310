"""Takes over partitions: finds where each resumes, and says what it found."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition
from streamids.kafka.interruptions import interruptible
from streamids.kafka.offsets import Committed
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Manifest
from streamids.kafka.topics import REJECTS
from streamids.worker.answered import answered_up_to
from streamids.worker.partition_state import TOPIC_ID, PartitionState
from streamids.worker.restoring import restore
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import KeepsOffsets, Stage
from streamids.worker.status import SetAside

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recovery:
    settings: WorkerSettings
    stage: Stage
    snapshots: SnapshotReader
    topic_ids: Mapping[str, str]
    committed: Mapping[Partition, Committed]
    firsts: Mapping[Partition, int]
    ends: Mapping[Partition, int]
    set_aside: dict[Partition, SetAside]

    def take(self, partition: Partition, outbox: Outbox, known_fault: str | None) -> PartitionState:
        first, committed = self.firsts[partition], self.committed.get(partition)
        bookmark = committed.bookmark if committed else None
        restored = restore(self.settings, self.stage, self.snapshots, partition, bookmark, known_fault)
        # `base` is the snapshot that the input since then can bring up to date.
        snapshot = base = restored.snapshot
        if restored.newest and self._is_of_another_topic(restored.newest):
            log.warning("%s is of a new topic with the old name: its offsets and ids start again", partition)
            kept = self.set_aside.pop(partition, None)
            if (
                kept
                and snapshot
                and kept.topic_id == snapshot.notes.get(TOPIC_ID)
                and kept.position > snapshot.offset
            ):
                restored = restored._replace(task=kept.task)
            if isinstance(restored.task, KeepsOffsets):
                restored.task.start_over()
            # Kafka drops a deleted topic's offsets, but a worker may have committed one at that moment.
            base, committed = None, committed if committed and not bookmark else Committed(0, None)
        elif committed is None:
            # Kafka forgets a group's offsets after a week without members, but keeps the snapshots.
            committed = Committed(self._start_without_offset(partition, restored.newest), None)
        elif bookmark is None:
            base = None  # a person set the offset, and wants the model to go on from there
        resume = committed.offset
        if resume > self.ends[partition]:
            raise StreamidsError(
                f"{partition} ends at offset {self.ends[partition]}, but was read up to {resume}: it was "
                f"truncated. Stop the workers and set the offsets of the group {self.stage.group} with "
                "kafka-consumer-groups --reset-offsets; the models are kept."
            )
        if snapshot is None:
            log.info("%s: starting afresh at offset %d", partition, resume)
        else:
            found = f"snapshot {snapshot.serial}, taken at offset {snapshot.offset}"
            log.info("%s: resuming at offset %d from %s", partition, resume, found)
        position = base.offset if base else resume
        if position < min(first, resume):
            log.warning(
                "%s: offsets %d to %d were answered, but deleted before a snapshot covered them; "
                "the model goes on without what it had learnt from them",
                *(partition, position, min(first, resume) - 1),
            )
        if resume < first:
            self._report_loss(partition, resume, first, outbox)
        position = max(position, first)
        return PartitionState(
            self.stage,
            partition,
            self.topic_ids[partition.topic],
            restored,
            position=position,
            committed=committed,
            follows_snapshot=base is not None and base.offset == position,
        )

    def _is_of_another_topic(self, snapshot: Manifest) -> bool:
        if TOPIC_ID in snapshot.notes:
            return bool(snapshot.notes[TOPIC_ID] != self.topic_ids[snapshot.topic])
        # Releases before 0.3.0 kept no id.
        return snapshot.source not in self.committed and snapshot.offset > self.ends[snapshot.source]

    def _start_without_offset(self, partition: Partition, snapshot: Manifest | None) -> int:
        if snapshot is None:
            return max(self.firsts[partition], self.stage.new_starts().get(partition, 0))
        if not self.stage.answers_in or snapshot.offset >= self.ends[partition]:
            return snapshot.offset
        with interruptible(self.settings.kafka, "find what was answered"):
            return answered_up_to(self.settings.kafka, snapshot, self.stage.answers_in)

    def _report_loss(self, partition: Partition, start: int, end: int, outbox: Outbox) -> None:
        cause = f"offsets {start} to {end - 1} were deleted, by retention or by hand, before they were read"
        log.error("%s: %s", partition, cause)
        report = {
            "topic": partition.topic,
            "partition": partition.number,
            "offset": start,
            "last_offset": end - 1,
            "cause": cause,
            "size": None,
            "truncated": False,
            "bytes": None,
        }
        outbox.send(self.settings.kafka.topic(REJECTS), report, partition.key)
        outbox.counts.update(lost_offsets=end - start)
