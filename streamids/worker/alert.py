"""The alert stage: summaries from every partition, grouped into alerts."""

import time
from typing import Any

import orjson

from streamids.alerts.grouping import Grouper
from streamids.alerts.shapes import native
from streamids.kafka.batches import Batch, Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved
from streamids.kafka.topics import ALERTS
from streamids.pipeline import snapshot
from streamids.worker.settings import WorkerSettings

ALERT = "alert"
# Each publication costs a snapshot, so a large state publishes less often.
_SNAPSHOT_BYTES_PER_SECOND = 100_000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0


class Alerting:
    """What the grouper says depends on the clock, so it cannot be derived again from the input.
    It is held back until a tick, whose snapshot records that it was said."""

    def __init__(self, settings: WorkerSettings, _source: Partition) -> None:
        self._topic = settings.kafka.topic(ALERTS)
        self._grouper = Grouper(settings.stream.alerts)
        self._unsent: list[dict[str, Any]] = []
        self._pause, self._next_publication = _SHORTEST_PAUSE, 0.0

    def process(self, batch: Batch, outbox: Outbox) -> None:
        summaries = [orjson.loads(value) for value in batch.values if value]
        self._unsent += self._grouper.absorb(summaries, time.time())

    def tick(self, outbox: Outbox, final: bool) -> bool:
        if time.monotonic() < self._next_publication and not final:
            return False
        self._next_publication = time.monotonic() + self._pause
        alerts = self._unsent + (self._grouper.finish() if final else self._grouper.tick(time.time()))
        self._unsent = []
        for alert in alerts:
            outbox.send(self._topic, alert, native(alert)["id"])
        outbox.counts.update(alerts=len(alerts))
        return bool(alerts)

    def dump(self) -> Saved:
        unsent = orjson.dumps(self._unsent, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        blob = snapshot.encode({"grouper": self._grouper.dump(), "unsent": unsent})
        self._pause = min(max(len(blob) / _SNAPSHOT_BYTES_PER_SECOND, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        return Saved(blob)

    def restore(self, saved: Saved) -> None:
        stored = snapshot.decode(saved.blob)
        self._grouper.restore(stored["grouper"])
        self._unsent = orjson.loads(stored["unsent"])

    def status(self) -> dict[str, Any]:
        return {"unsent": len(self._unsent)}
