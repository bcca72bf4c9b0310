"""A partition that this worker holds: its task, how far it has read, and its last snapshot."""

import time
from dataclasses import replace

from streamids.kafka.batches import Batch, Partition
from streamids.kafka.interruptions import InterruptionError
from streamids.kafka.offsets import Committed
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import write_snapshot
from streamids.worker.restoring import Restored
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage
from streamids.worker.status import PartitionStatus
from streamids.worker.steps import Steps

# In a manifest's notes.
TOPIC_ID = "topic_id"
# With many partitions, snapshots come early to keep recovery short, but never cost more than this.
_SNAPSHOT_BYTES_PER_RECORD = 10


class PartitionState:
    """Input from `position` up to `committed` has been answered already, by an earlier owner: it only
    brings the task up to date. Until then nothing is published or committed."""

    def __init__(
        self,
        stage: Stage,
        partition: Partition,
        topic_id: str,
        restored: Restored,
        *,
        position: int,
        committed: Committed,
        follows_snapshot: bool,
    ) -> None:
        """`follows_snapshot` if the task at `position` is just what its snapshot holds."""
        self.partition, self.task, self.position = partition, restored.task, position
        self.status = PartitionStatus(committed.offset, catching_up=position < committed.offset)
        self.has_ticked = self.had_final_tick = False
        self._stage, self._topic_id = stage, topic_id
        self._committed, self._announced = committed.offset, committed.final_tick_follows
        self._newest = restored.newest
        self._has_newest_segments = self._is_restored = restored.snapshot is not None
        self._must_snapshot = not (follows_snapshot and self._newest and TOPIC_ID in self._newest.notes)
        self._must_commit = committed.bookmark is None
        self._steps = Steps(self.task, committed.steps if self._is_restored else ())
        self._unsaved, self._unsaved_since = len(self._steps.taken), time.monotonic()
        self._status_is_stale = True

    @property
    def is_live(self) -> bool:
        return self.position >= self._committed

    @property
    def is_resuming(self) -> bool:
        """The task came from a snapshot, and has done nothing new since."""
        return self._is_restored and not self.has_ticked

    def split(self, batch: Batch) -> tuple[Batch, Batch]:
        """The messages that were answered already, and the new ones."""
        if batch.values and batch.offsets[0] < self.position:
            raise InterruptionError(f"Kafka went back to offset {batch.offsets[0]} of {self.partition}")
        return _cut(batch, self._committed)

    def up_to_next_step(self, answered: Batch) -> tuple[Batch, Batch]:
        """Repeat the steps that came before these messages, and cut them at the next one."""
        self._must_snapshot |= self._steps.repeat(int(answered.offsets[0]))
        position = self._steps.next_to_repeat
        return _cut(answered, self._committed if position is None else position)

    def processed(self, batch: Batch) -> None:
        self._add_unsaved(len(batch.values))
        self.pass_over(int(batch.offsets[-1]) + 1)

    def pass_over(self, offset: int) -> None:
        """There is nothing to read before this offset."""
        self.position = max(self.position, offset)
        self.status.offset, self.status.catching_up = max(self.position, self._committed), not self.is_live

    def tick(self, outbox: Outbox, final: bool) -> None:
        if not self.is_live:
            return
        self._must_snapshot |= self._steps.repeat(self.position)
        size, changed = len(outbox.runs), self.task.tick(outbox, final)
        if self._steps.note(self.position):
            self._add_unsaved(1)
            self._must_commit = True
        self._must_snapshot |= changed or self._steps.are_too_many
        self._must_commit |= len(outbox.runs) > size
        if changed or self._status_is_stale:
            self.status.task, self._status_is_stale = self.task.status(), False
        self.has_ticked = True
        self.had_final_tick |= final

    @property
    def snapshot_size(self) -> int:
        return self._newest.size if self._newest else 0

    def snapshot_urgency(self, settings: WorkerSettings, sharing: int, largest: int) -> float:
        """1 or more once a snapshot is due. `sharing` partitions would all have to catch up after a crash,
        and `largest` is the size of their largest snapshot."""
        if not (self._unsaved and self._newest and self.is_live):
            return 0.0
        # The first is of an empty task, and says nothing of what the next will cost.
        affordable = (self._newest.size if self._newest.older else largest) / _SNAPSHOT_BYTES_PER_RECORD
        records = min(settings.snapshot_records, max(settings.snapshot_records / sharing, affordable))
        waited = time.monotonic() - self._unsaved_since
        return max(self._unsaved / records, waited / settings.snapshot_seconds)

    def save(self, outbox: Outbox, state_topic: str) -> None:
        """Take a snapshot, if there is anything new to keep."""
        if not (self.is_live and (self._unsaved or self._must_snapshot)):
            return
        self._steps.repeat(self.position)
        saved, newest = self.task.dump(), self._newest
        self._newest = write_snapshot(
            outbox,
            state_topic,
            self._stage.name,
            self.partition,
            self.position,
            replace(saved, notes=saved.notes | {TOPIC_ID: self._topic_id}),
            newest.history if newest else (),
            newest.bookmark.state_partition if newest else None,
            stored_segments=newest.segments if newest else (),
            reuses_segments=self._has_newest_segments,
            keeps_history=self._stage.keeps_history,
        )
        self._unsaved, self._must_snapshot, self._steps = 0, False, Steps(self.task, ())
        self._must_commit = self._has_newest_segments = True

    def conclude(self, outbox: Outbox, state_topic: str, announces_final_tick: bool) -> Committed | None:
        """What to commit with the outbox. Any output comes with an offset, or it would not be fenced."""
        if self._must_snapshot:
            self.save(outbox, state_topic)
        follows = announces_final_tick and not self.had_final_tick
        has_news = self._must_commit or self.position > self._committed or follows != self._announced
        if not (self._newest and self.is_live and has_news):
            return None
        self._committed, self._announced, self._must_commit = self.position, follows, False
        return Committed(self.position, self._newest.bookmark, follows, self._steps.taken)

    def _add_unsaved(self, count: int) -> None:
        if not self._unsaved:
            self._unsaved_since = time.monotonic()
        self._unsaved += count
        self._status_is_stale = True


def _cut(batch: Batch, offset: int) -> tuple[Batch, Batch]:
    """The messages before that offset, and the rest."""
    row = int(batch.offsets.searchsorted(offset))
    return (
        replace(batch, values=batch.values[:row], offsets=batch.offsets[:row]),
        replace(batch, values=batch.values[row:], offsets=batch.offsets[row:]),
    )
