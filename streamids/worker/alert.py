"""The alert stage: summaries and findings from every partition, grouped into alerts."""

import time
from collections.abc import Callable
from typing import Any

import orjson

from streamids.alerts.grouping import Grouper
from streamids.alerts.shapes import alert_id
from streamids.kafka.batches import Batch, Partition
from streamids.kafka.interruptions import interruptible
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved
from streamids.kafka.topics import ALERTS
from streamids.pipeline import snapshot
from streamids.worker.control.client import ALERT as ALERT
from streamids.worker.control.events import Allow, Event, FindingLabel, Revoke
from streamids.worker.control.overview import published_alerts
from streamids.worker.settings import WorkerSettings

# Each publication costs a snapshot, so a large state publishes less often.
_SNAPSHOT_BYTES_PER_SECOND = 100_000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0

NewEvents = Callable[[dict[str, Any]], list[Event]]


def read_summaries(batch: Batch) -> list[dict[str, Any]]:
    return [orjson.loads(value) for value in batch.values if value]


class Alerting:
    """What the grouper says depends on the clock, so it cannot be derived again from the input.
    It is held back until a tick, whose snapshot records that it was said."""

    def __init__(self, settings: WorkerSettings, new_events: NewEvents, _source: Partition) -> None:
        self._kafka, self._topic = settings.kafka, settings.kafka.topic(ALERTS)
        self._grouper, self._new_events = Grouper(settings.stream.alerts), new_events
        self._control: dict[str, Any] = {}
        self._allowed: dict[str, int] = {}
        self._is_new, self._is_reviewed = True, False
        self._pause, self._next_publication = _SHORTEST_PAUSE, 0.0

    def group(self, summaries: list[dict[str, Any]]) -> None:
        self._recall_published()
        self._grouper.take(summaries, time.time())

    def tick(self, outbox: Outbox, final: bool) -> bool:
        self._recall_published()
        steered = self._apply_control()
        if time.monotonic() < self._next_publication and not (final or steered):
            return False
        self._next_publication = time.monotonic() + self._pause
        alerts = self._grouper.finish() if final else self._grouper.tick(time.time())
        for alert in alerts:
            outbox.send(self._topic, alert, alert_id(alert))
        outbox.counts.update(alerts=len(alerts))
        # `allow list` reads these counts from the snapshot.
        before, self._allowed = self._allowed, self._grouper.allowed()
        return steered or bool(alerts) or before != self._allowed

    def dump(self) -> Saved:
        blob = snapshot.encode({"grouper": self._grouper.dump()})
        self._pause = min(max(len(blob) / _SNAPSHOT_BYTES_PER_SECOND, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        return Saved(blob, {"control": self._control, "allowed": self._grouper.allowed()})

    def restore(self, saved: Saved) -> None:
        stored = snapshot.decode(saved.blob)
        if "unsent" in stored:  # Format versions 1 and 2 kept these apart.
            stored["grouper"]["evicted"][:0] = orjson.loads(stored["unsent"])
        self._grouper.restore(stored["grouper"])
        self._control, self._is_new = saved.notes.get("control", {}), False

    def status(self) -> dict[str, Any]:
        return {}

    def _apply_control(self) -> bool:
        exemptions, events = self._grouper.exemptions, self._new_events(self._control)
        for event in events:
            match event:
                case Allow():
                    exemptions.rules.allow(event.rule)
                case Revoke():
                    exemptions.rules.revoke(event.rule_id)
                case FindingLabel():
                    exemptions.label(event.finding, event.finding_kind, event.benign)
        # The rules in the settings may differ from those of the last owner.
        if events or not self._is_reviewed:
            self._grouper.review(time.time())
        self._is_reviewed = True
        return bool(events)

    def _recall_published(self) -> None:
        """With no snapshot, as after --reset-models, the topic shows which ids and revisions are taken."""
        if self._is_new:
            with interruptible(self._kafka, "read earlier alerts"):
                self._grouper.resume_after(published_alerts(self._kafka), time.time())
            self._is_new = False
