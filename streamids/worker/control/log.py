"""Applies control events to streams, each event once."""

import logging
import threading
from collections.abc import Iterable
from enum import Enum, auto
from itertools import groupby, islice
from typing import Any, cast

from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition
from streamids.kafka.interruptions import InterruptionError, interruptible
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Bookmark, Saved, UnusableSnapshotError
from streamids.pipeline.labelled_examples import LabelledExample
from streamids.pipeline.stream import Stream
from streamids.worker.control.events import (
    Adopt,
    Allow,
    Event,
    FindingLabel,
    Freeze,
    Revoke,
    SnapshotName,
    Teach,
)
from streamids.worker.control.feed import ControlFeed
from streamids.worker.control.sites import as_seen_from

log = logging.getLogger(__name__)

_EXAMPLES_AT_ONCE = 500


class Applied(Enum):
    NOTHING = auto()
    EXAMPLES = auto()
    """Labelled examples, and no other event."""
    MORE = auto()


class ControlLog:
    """The detect stage and the alert stage use it from different threads."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._feed = ControlFeed(settings)
        self._lock = threading.Lock()

    def poll(self) -> None:
        with self._lock:
            self._feed.poll()

    def catch_up(self) -> None:
        """Wait for every event that has been written, where `poll` takes only those that have arrived."""
        with self._lock:
            self._feed.catch_up()

    def apply(self, stream: Stream, state: dict[str, Any], until: int | None) -> Applied:
        """Apply the events before the offset `until`, or all.

        `state` is kept with the stream's snapshot, and is empty for a new stream. It holds `offset`,
        the next event to apply, and `refused`, the last import or rollback that failed here.
        """
        with self._lock:
            return self._apply(stream, state, until)

    def _apply(self, stream: Stream, state: dict[str, Any], until: int | None) -> Applied:
        is_new, start = self._advance(state, str(_name(stream)), until)
        applied = Applied.MORE if is_new else Applied.NOTHING
        events = self._feed.between(start, state["offset"])
        for are_examples, run in groupby(events, lambda placed: isinstance(placed[1], Teach)):
            applied = Applied.EXAMPLES if are_examples and applied is Applied.NOTHING else Applied.MORE
            if are_examples:
                _teach(stream, run, count=not is_new)
                continue
            for offset, event in run:
                if not isinstance(event, Adopt):
                    _apply_standing(stream, event)
                elif not is_new and (cause := self._adopt(stream, offset, event)):
                    log.error("%s keeps its model, as the %s failed: %s", _name(stream), event.kind, cause)
                    state["refused"] = {"offset": offset, "cause": cause}
        return applied

    def alert_events(self, state: dict[str, Any]) -> list[Event]:
        """The rules and labels of findings that have come since `state`, which is as in `apply`."""
        with self._lock:
            _, start = self._advance(state, "the alert stage")
            events = self._feed.between(start, self._feed.end)
            return [event for _, event in events if isinstance(event, Allow | Revoke | FindingLabel)]

    def close(self) -> None:
        self._feed.close()

    def _advance(self, state: dict[str, Any], reader: str, until: int | None = None) -> tuple[bool, int]:
        """Move `state` to `until`, or to the feed's end. Return whether it was empty, and where it was."""
        if max(state.get("offset", 0), until or 0) > self._feed.end:
            self._feed.catch_up()  # the last owner was ahead of us
        # Earlier releases stored no id, and not every broker gives one.
        topic_id = self._feed.topic_id
        replaced = topic_id and state.get("topic_id") not in (None, topic_id)
        if replaced or state.get("offset", 0) > self._feed.end:
            log.warning("The control topic was made again: %s reads it from its start", reader)
            state.clear()
        is_new, start = not state, state.get("offset", 0)
        end = self._feed.end if until is None else max(start, min(until, self._feed.end))
        state.update(offset=end, topic_id=topic_id)
        return is_new, start

    def _adopt(self, stream: Stream, offset: int, event: Adopt) -> str | None:
        """Return the cause, if the stream cannot take the model."""
        for wanted in event.replacements:
            if wanted.topic in (None, stream.topic) and wanted.partition in (None, stream.partition):
                try:
                    saved = self._read(wanted.snapshot)
                    stream.adopt(saved.blob)
                except InterruptionError:
                    raise
                except StreamidsError as refusal:
                    return str(refusal)
                except (LookupError, TypeError, ValueError, AttributeError) as fault:
                    # Left to rise, it would stop every worker that came to this event.
                    return f"it is not laid out like a model ({fault!r})"
                # Feedback outlives the model that it was given to.
                known = saved.notes.get("control", {}).get("offset", 0)
                _teach(stream, self._feed.between(known, offset), count=False)
                log.info("%s: took another model (%s by %s)", _name(stream), event.kind, event.by)
        return None

    def _read(self, name: SnapshotName) -> Saved:
        with interruptible(self._settings, "read a snapshot"), SnapshotReader(self._settings) as snapshots:
            manifest = snapshots.find(
                name.stage, Partition(name.topic, name.partition), Bookmark.parse(name.bookmark)
            )
            if manifest is None:
                raise UnusableSnapshotError("there is no such snapshot")
            return snapshots.read(manifest)


def _apply_standing(stream: Stream, event: Event) -> None:
    match event:
        case Allow():
            stream.summariser.rules.allow(event.rule)
        case Revoke():
            stream.summariser.rules.revoke(event.rule_id)
        case Freeze():
            stream.frozen = event.frozen


def _teach(stream: Stream, events: Iterable[tuple[int, Event]], *, count: bool) -> None:
    """Without `count`, the labelled examples train and leave the metrics alone."""
    examples = (
        as_seen_from(stream, cast(LabelledExample, event.lesson.model_dump() | {"count": count}))
        for _, event in events
        if isinstance(event, Teach)
    )
    while some := list(islice(examples, _EXAMPLES_AT_ONCE)):
        stream.teach(some)


def _name(stream: Stream) -> Partition:
    return Partition(stream.topic, stream.partition)
