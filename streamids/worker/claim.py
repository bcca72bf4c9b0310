"""A partition that this worker holds: its task, how far it has read, and its last snapshot."""

import time
from dataclasses import replace

from streamids.kafka.batches import Batch, Partition
from streamids.kafka.interruptions import InterruptionError
from streamids.kafka.offsets import Committed
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Manifest, write_snapshot
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage, Task
from streamids.worker.status import PartitionStatus

# With many partitions, snapshots come early to keep recovery short, but never cost more than this.
_SNAPSHOT_BYTES_PER_RECORD = 10


class Claim:
    """Input from `position` up to `committed` has been answered already, by an earlier owner: it only
    brings the state up to date. Until then the claim publishes and commits nothing."""

    def __init__(
        self,
        stage: Stage,
        partition: Partition,
        task: Task,
        *,
        position: int,
        committed: Committed,
        snapshot: Manifest | None,
        newest: Manifest | None,
        is_restored: bool,
    ) -> None:
        """`snapshot` is None if the task at `position` does not follow from any that is stored.
        `newest` is the one whose history the next snapshot carries on, and `is_restored` says that the
        task came from it."""
        self.partition, self.position = partition, position
        self.status = PartitionStatus(committed.offset, catching_up=position < committed.offset)
        self.had_final_tick = False
        self._stage, self._task, self._committed = stage, task, committed.offset
        self._announced, self._has_newest_segments = committed.final_tick_follows, is_restored
        self._snapshot, self._newest = snapshot, newest
        self._must_snapshot = snapshot is None
        self._unsaved, self._unsaved_since = 0, 0.0
        self._has_ticked = self._has_news = False
        self._status_is_stale = True

    @property
    def is_live(self) -> bool:
        return self.position >= self._committed

    def handle(self, batch: Batch, outbox: Outbox) -> None:
        if batch.offsets[0] < self.position:
            raise InterruptionError(f"Kafka went back to offset {batch.offsets[0]} of {self.partition}")
        if answered := int(batch.offsets.searchsorted(self._committed)):
            self._process(_part(batch, slice(answered)), outbox.scratch())
            outbox.counts.update(rederived=answered)
            batch = _part(batch, slice(answered, None))
        if batch.values:
            self.pass_over(int(batch.offsets[0]))
            if not self._has_ticked:
                self.tick(outbox, final=False)
            self._process(batch, outbox)

    def pass_over(self, offset: int) -> None:
        """There is nothing to read before this offset."""
        self.position = max(self.position, offset)
        self.status.offset, self.status.catching_up = max(self.position, self._committed), not self.is_live

    def tick(self, outbox: Outbox, final: bool) -> None:
        if not self.is_live:
            return
        size, changed = len(outbox.runs), self._task.tick(outbox, final)
        self._must_snapshot |= changed
        self._has_news |= len(outbox.runs) > size
        self._has_ticked = True
        self.had_final_tick |= final
        if changed or self._status_is_stale:
            self.status.task, self._status_is_stale = self._task.status(), False

    def snapshot_urgency(self, settings: WorkerSettings, sharing: int) -> float:
        """1 or more once a snapshot is due. `sharing` claims would all have to catch up after a crash."""
        if not (self._unsaved and self._snapshot and self.is_live):
            return 0.0
        affordable = self._snapshot.size / _SNAPSHOT_BYTES_PER_RECORD
        records = min(settings.snapshot_records, max(settings.snapshot_records / sharing, affordable))
        waited = time.monotonic() - self._unsaved_since
        return max(self._unsaved / records, waited / settings.snapshot_seconds)

    def save(self, outbox: Outbox, state_topic: str) -> None:
        """Take a snapshot, if there is anything new to keep."""
        if self.is_live and (self._unsaved or self._must_snapshot):
            newest = self._newest
            earlier = (newest.history, newest.bookmark.state_partition) if newest else ([], None)
            self._snapshot = self._newest = write_snapshot(
                *(outbox, state_topic, self._stage.name, self.partition, self.position, self._task.dump()),
                *earlier,
                stored_segments=newest.segments if newest else (),
                reuses_segments=self._has_newest_segments,
                keeps_history=self._stage.keeps_history,
            )
            self._has_newest_segments = True
            self._unsaved, self._must_snapshot, self._has_news = 0, False, True

    def conclude(self, outbox: Outbox, state_topic: str, announces_final_tick: bool) -> Committed | None:
        """What to commit with the outbox. Any output comes with an offset, or it would not be fenced."""
        if self._must_snapshot:
            self.save(outbox, state_topic)
        follows = announces_final_tick and not self.had_final_tick
        has_news = self._has_news or self.position > self._committed or follows != self._announced
        if not (self._snapshot and self.is_live and has_news):
            return None
        self._committed, self._announced, self._has_news = self.position, follows, False
        return Committed(self.position, self._snapshot.bookmark, follows)

    def _process(self, batch: Batch, outbox: Outbox) -> None:
        self._task.process(batch, outbox)
        if not self._unsaved:
            self._unsaved_since = time.monotonic()
        self._unsaved += len(batch.values)
        self._status_is_stale = True
        self.pass_over(int(batch.offsets[-1]) + 1)


def _part(batch: Batch, rows: slice) -> Batch:
    return replace(batch, values=batch.values[rows], offsets=batch.offsets[rows])
