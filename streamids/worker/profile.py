"""The profile stage: activity from every partition, kept for a week and searched for findings."""

import logging
import time
from concurrent.futures import Future
from typing import Any

from streamids.findings.hunter import Hunter, Message, Result
from streamids.kafka.background import in_background
from streamids.kafka.batches import Batch, Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved
from streamids.kafka.topics import SUMMARIES
from streamids.pipeline import snapshot
from streamids.profiles.activity import Activity, decode
from streamids.worker.control.client import PROFILE as PROFILE
from streamids.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 600.0
# While some partitions are far behind others, a search would see flows without their names.
_AFTER_BACKLOG = 2.0
# After a crash, the next owner adds these again in a few seconds.
_MOST_UNSAVED_ROWS = 1_000_000


def read_activity(batch: Batch) -> list[Activity]:
    activities = []
    for offset, value in zip(batch.offsets, batch.values, strict=True):
        try:
            activities.append(decode(value or b""))
        except ValueError as problem:
            log.warning("%s, offset %d is left out: %s", batch.partition, offset, problem)
    return activities


class Profiling:
    """A finding replaces its earlier forms, so one that is published again after a crash does no harm."""

    def __init__(self, settings: WorkerSettings, _source: Partition) -> None:
        self._topic = settings.kafka.topic(SUMMARIES)
        self._hunter = Hunter(settings.stream.profiles)
        self._notes = {"profile_memory": settings.stream.profiles.profile_memory}
        self._search: Future[Result] | None = None
        self._searched_at, self._next_search = time.monotonic(), 0.0
        self._saved_keys: set[str] = set()
        self._unsaved_rows = 0

    def add(self, activities: list[Activity]) -> list[Message]:
        if any(activity.is_backlog for activity in activities):
            self._next_search = max(self._next_search, time.monotonic() + _AFTER_BACKLOG)
        self._unsaved_rows += sum(activity.frame.height for activity in activities)
        return [message for activity in activities for message in self._hunter.add(activity)]

    def publish(self, messages: list[Message], outbox: Outbox) -> None:
        for message in messages:
            outbox.send(self._topic, message, partition=0)

    def tick(self, outbox: Outbox, final: bool) -> bool:
        hunter, now = self._hunter, time.monotonic()
        if self._search and (final or self._search.done()):
            result, self._search = self._search.result(), None
            self.publish(hunter.report(result), outbox)
            self._searched_at = now
            self._next_search = now + result.pause
        is_due = now >= min(self._next_search, self._searched_at + _LONGEST_PAUSE)
        if final and hunter.has_news:
            self.publish(hunter.hunt(), outbox)
        elif is_due and not self._search and hunter.has_news:
            self._search = in_background("search", hunter.prepare_search())
        # The next owner must know what to withdraw.
        return hunter.standing != self._saved_keys or self._unsaved_rows >= _MOST_UNSAVED_ROWS

    def dump(self) -> Saved:
        state, segments = self._hunter.dump()
        self._note_saved()
        return Saved(snapshot.encode(state), self._notes, segments)

    def restore(self, saved: Saved) -> None:
        self._hunter.restore(snapshot.decode(saved.blob), saved.segments)
        self._note_saved()

    def status(self) -> dict[str, Any]:
        return {**self._hunter.profiles.status(), "findings": len(self._hunter.standing)}

    def _note_saved(self) -> None:
        self._saved_keys, self._unsaved_rows = self._hunter.standing, 0
