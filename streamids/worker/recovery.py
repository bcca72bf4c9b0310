"""Takes over partitions: finds their committed offsets and snapshots, and says what it found."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition
from streamids.kafka.interruptions import interruptible
from streamids.kafka.offsets import Committed
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Manifest, UnusableSnapshotError
from streamids.kafka.topics import REJECTS
from streamids.worker.claim import Claim
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage, Task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recovery:
    settings: WorkerSettings
    stage: Stage
    snapshots: SnapshotReader
    committed: Mapping[Partition, Committed]
    firsts: Mapping[Partition, int]
    ends: Mapping[Partition, int]

    def claim(self, partition: Partition, outbox: Outbox) -> Claim:
        first, committed = self.firsts[partition], self.committed.get(partition)
        task, snapshot, newest = self._restore(partition)
        if committed:
            resume = committed.offset
        else:
            # Kafka forgets a group's offsets after a week without members, but keeps the snapshots.
            resume = snapshot.offset if snapshot else max(first, self.stage.new_starts().get(partition, 0))
        if resume > self.ends[partition]:
            raise StreamidsError(
                f"{partition} ends at offset {self.ends[partition]}, but was read up to {resume}: it was "
                f"truncated or created again. Stop the workers and set the offsets of the group "
                f"{self.stage.group} with kafka-consumer-groups --reset-offsets; the models are kept."
            )
        # Offsets without a bookmark were set by a person, who wants the model to go on from there.
        base = snapshot if committed and committed.bookmark else None
        position = base.offset if base else resume
        if snapshot is None:
            log.info("%s: starting afresh at offset %d", partition, resume)
        else:
            found = f"snapshot {snapshot.serial}, taken at offset {snapshot.offset}"
            log.info("%s: resuming at offset %d from %s", partition, resume, found)
        if position < min(first, resume):
            log.warning(
                "%s: offsets %d to %d were answered, but deleted before a snapshot covered them; "
                "the model goes on without what it had learnt from them",
                *(partition, position, min(first, resume) - 1),
            )
        if resume < first:
            self._report_loss(partition, resume, first, outbox)
        position = max(position, first)
        return Claim(
            self.stage,
            partition,
            task,
            position=position,
            committed=committed or Committed(resume, None),
            snapshot=base if base and base.offset == position else None,
            newest=newest,
            is_restored=snapshot is not None,
        )

    def _restore(self, partition: Partition) -> tuple[Task, Manifest | None, Manifest | None]:
        """The task, the snapshot that it came from, and the newest snapshot that can be listed."""
        task, committed = self.stage.new_task(partition), self.committed.get(partition)
        try:
            with interruptible(self.settings.kafka, "read snapshots"):
                snapshot = self.snapshots.find(self.stage.name, partition, committed and committed.bookmark)
                saved = self.snapshots.read(snapshot) if snapshot else None
            if saved:
                try:
                    task.restore(saved)
                except StreamidsError as refusal:
                    raise UnusableSnapshotError(str(refusal).rstrip(".")) from None
            return task, snapshot, snapshot
        except UnusableSnapshotError as problem:
            found = f"The snapshot of {partition} cannot be used: {problem}"
            if not self.settings.reset_models:
                raise StreamidsError(
                    f"{found}. Nothing was changed. To go on without it, start once with --reset-models; "
                    "`streamids model rollback` can then bring back an earlier model."
                ) from None
            log.warning("%s. Resetting it, as --reset-models allows.", found)
        with interruptible(self.settings.kafka, "read snapshots"):
            earlier = self.snapshots.of(self.stage.name, partition)
        return self.stage.new_task(partition), None, earlier[-1] if earlier else None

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
