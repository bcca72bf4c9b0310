"""The profile stage: the activity of a share of the hosts, kept for a week and searched for findings."""

import logging
import time
from typing import Any

from streamids.findings import hunter
from streamids.kafka.batches import Batch, Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved
from streamids.kafka.topics import SUMMARIES
from streamids.pipeline import snapshot
from streamids.worker.profiling.joint_search import JointSearches
from streamids.worker.profiling.messages import Handover, Message, Restart, decode, encode
from streamids.worker.profiling.partition import Addressed, ProfilePartition
from streamids.worker.profiling.partition_count import PartitionCount
from streamids.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 600.0
# While some partitions are far behind others, a search would see flows without their names.
_AFTER_BACKLOG = 2.0
# What the next owner may have to read again. One message can hold thousands.
_MOST_UNSAVED_ROWS = 1_000_000


def read_messages(batch: Batch) -> list[Message]:
    messages = []
    for offset, value in zip(batch.offsets, batch.values, strict=True):
        try:
            messages.append(decode(value or b""))
        except ValueError as problem:
            log.warning("%s, offset %d is left out: %s", batch.partition, offset, problem)
    return messages


class Profiling:
    """A finding replaces its earlier forms, so one that is published again after a crash does no harm."""

    def __init__(self, settings: WorkerSettings, count: PartitionCount, source: Partition) -> None:
        self._source, self._summaries, self._count = source, settings.kafka.topic(SUMMARIES), count
        self._hunter = hunter.Hunter(settings.stream.profiles)
        self._partition = ProfilePartition(self._hunter.profiles, source.number, count.value)
        self._searches = JointSearches(self._hunter, source.number, count.value)
        self._notes = {"profile_memory": settings.stream.profiles.profile_memory}
        self._is_alone, self._must_restart = count.value == 1, count.value > 1
        self._is_winding_up = self._is_wound_up = False
        self._searched_at, self._next_search, self._next_calm = time.monotonic(), 0.0, 0.0
        self._note_saved()

    def take(self, messages: list[Message], outbox: Outbox) -> None:
        for message in messages:
            self._count.expect(message.partitions)
            activity, forwarded = self._partition.take(message)
            if isinstance(message, Handover):
                self._hunter.take_over(message.reported)
                self._has_moved_rows = True
            if forwarded:
                self._forward(forwarded, outbox)
            self._searches.hear(message)
            if activity:
                self._publish(self._hunter.add(activity), outbox)
                self._unsaved_rows += activity.frame.height
            # A worker that has only just started has not yet shown whether it is behind.
            if isinstance(message, Restart) or (activity and activity.is_backlog):
                self._next_calm = time.monotonic() + _AFTER_BACKLOG

    def tick(self, outbox: Outbox, final: bool) -> bool:
        self._count.expect(self._partition.count)
        if self._must_restart:
            self._send(self._searches.restart(), outbox)
            self._must_restart = self._is_wound_up = False
        self._advance(outbox, is_wanted=self._wants_search())
        while final and self._is_alone and (self._hunter.has_news or not self._searches.is_idle):
            self._searches.wait()
            self._advance(outbox, is_wanted=self._hunter.has_news)
        # The next owner must know what to withdraw.
        has_reported = self._hunter.standing != self._saved_keys
        return has_reported or self._has_moved_rows or self._unsaved_rows >= _MOST_UNSAVED_ROWS

    def wind_up(self) -> bool:
        """Alone, the final tick searches. With others, a search must begin after this call, and end."""
        if not (self._is_alone or self._is_winding_up):
            self._is_winding_up = self._must_restart = True
        return self._is_alone or (self._is_wound_up and not self._must_restart)

    def dump(self) -> Saved:
        state, segments = self._hunter.dump()
        state |= self._partition.dump() | {"last_search": self._searches.last_search}
        self._note_saved()
        return Saved(snapshot.encode(state), self._notes, segments)

    def restore(self, saved: Saved) -> None:
        state = snapshot.decode(saved.blob)
        self._hunter.restore(state, saved.segments)
        self._partition.restore(state)
        self._searches.last_search = state.get("last_search", 0)
        self._note_saved()

    def start_over(self) -> None:
        self._partition.start_over()

    def status(self) -> dict[str, Any]:
        return {**self._hunter.profiles.status(), "findings": len(self._hunter.standing)}

    def _wants_search(self) -> bool:
        is_owed = self._searches.is_owed
        if self._hunter.awaits_census or (is_owed and self._is_winding_up):
            return True
        earliest = self._next_calm if is_owed else max(self._next_calm, self._next_search)
        is_due = time.monotonic() >= min(earliest, self._searched_at + _LONGEST_PAUSE)
        return is_due and (is_owed or self._hunter.has_news)

    def _forward(self, forwarded: Addressed, outbox: Outbox) -> None:
        for _, message in forwarded:
            if isinstance(message, Handover):
                message.reported.update(self._hunter.hand_over())
                self._has_moved_rows = True
        self._send(forwarded, outbox)
        # A search that has begun lacks these rows.
        self._must_restart = True

    def _advance(self, outbox: Outbox, *, is_wanted: bool) -> None:
        self._send(self._searches.tick(is_wanted=is_wanted), outbox)
        if agreed := self._searches.agreed:
            self._searches.agreed, self._is_wound_up = None, True
            self._publish(self._hunter.report(*agreed), outbox)
            self._searched_at = time.monotonic()
            self._next_search = self._searched_at + hunter.pause_after(agreed.result.seconds)

    def _send(self, messages: Addressed, outbox: Outbox) -> None:
        for number, message in messages:
            outbox.send(self._source.topic, encode(message), partition=number)

    def _publish(self, findings: list[hunter.Message], outbox: Outbox) -> None:
        for finding in findings:
            outbox.send(self._summaries, finding, partition=0)

    def _note_saved(self) -> None:
        self._saved_keys, self._unsaved_rows, self._has_moved_rows = self._hunter.standing, 0, False
