"""The label stage: turns labels into labelled examples, exactly once, without holding up the flows.

Its input only tells it how far the topic goes. The resolver reads from the stage's own cursor,
which is in the snapshot, and so commits together with the examples and rejects that moved it.
"""

import logging
import time
from collections import Counter
from concurrent.futures import Future
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.errors import StreamidsError
from streamids.formats.records import Reject
from streamids.kafka import topics
from streamids.kafka.batches import Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved
from streamids.pipeline import snapshot
from streamids.pipeline.rejects import reject_message
from streamids.worker.control.client import LABEL
from streamids.worker.labels.decision import Decider
from streamids.worker.labels.ledger import Ledger
from streamids.worker.labels.resolver import Resolved, Resolver
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage

log = logging.getLogger(__name__)

_AT_ONCE = 1000
# Labels that came before their verdicts. While there are this many, no more are read.
_MOST_WAITING = 10_000
_RETRY_SECONDS = 3.0
_RECEIPTS = 50


def label_stage(settings: WorkerSettings) -> Stage:
    kafka = settings.kafka
    new_task = partial(Labelling, settings, Resolver(settings))
    return Stage(LABEL, kafka.topic(LABEL), (kafka.topic(topics.LABELS),), new_task)


class Labelling:
    def __init__(self, settings: WorkerSettings, resolver: Resolver, source: Partition) -> None:
        self._topic, self._resolver, self._source = settings.kafka.topic, resolver, source
        self._ledger = Ledger()
        self._cursor = self._end = 0
        self._waiting: list[int] = []
        self._counts: Counter[str] = Counter()
        self._decider = Decider(self._topic, self._ledger, self._counts)
        self._receipts: list[dict[str, Any]] = []
        # What the resolver is at work on, and where the cursor will then be.
        self._job: tuple[Future[list[Resolved]], list[int], int] | None = None
        self._retry_at = self._paused_until = 0.0

    def enqueue(self, offsets: NDArray[np.int64]) -> None:
        first = int(offsets[0])
        # An idle cursor follows the group's offset, even backwards. A busy one reads on through any gap.
        if self._cursor >= self._end and not self._job:
            self._cursor = first
        self._end = int(offsets[-1]) + 1

    def tick(self, outbox: Outbox, final: bool) -> bool:
        changed = self._collect(outbox, wait=final)
        if final:
            self._retry_at = self._paused_until = 0.0
            self._start()
            while self._job:
                changed |= self._collect(outbox, wait=True)
                self._retry_at = float("inf")
                self._start()
        else:
            self._start()
        return changed

    def dump(self) -> Saved:
        state = {
            "ledger": self._ledger.dump(),
            "cursor": self._cursor,
            "end": self._end,
            "waiting": self._waiting,
        }
        return Saved(snapshot.encode(state), {"status": self.status(), "receipts": self._receipts})

    def restore(self, saved: Saved) -> None:
        state = snapshot.decode(saved.blob)
        self._ledger.restore(state["ledger"])
        self._cursor, self._end, self._waiting = state["cursor"], state["end"], state["waiting"]
        self._counts.update(saved.notes["status"]["counts"])
        self._receipts = saved.notes["receipts"]

    def start_over(self) -> None:
        """The labels topic was created again, so its old offsets mean nothing."""
        self._cursor = self._end = 0
        self._waiting, self._receipts = [], []

    def status(self) -> dict[str, Any]:
        return {
            "counts": dict(self._counts),
            "waiting": len(self._waiting),
            "read_to": self._cursor,
            "unread": self._end - self._cursor,
        }

    def _start(self) -> None:
        now = time.monotonic()
        if self._job or now < self._paused_until:
            return
        room = min(_AT_ONCE, _MOST_WAITING - len(self._waiting))
        stop = max(self._cursor, min(self._end, self._cursor + room))
        offsets = list(range(self._cursor, stop))
        if self._waiting and now >= self._retry_at:
            offsets[:0], self._retry_at = self._waiting, now + _RETRY_SECONDS
        if offsets:
            self._job = self._resolver.submit(self._source, offsets, self._ledger), offsets, stop

    def _collect(self, outbox: Outbox, wait: bool) -> bool:
        if not self._job or not (wait or self._job[0].done()):
            return False
        (result, offsets, stop), self._job = self._job, None
        try:
            labels = result.result()
        except StreamidsError as problem:
            if wait:
                raise
            log.warning("Labels are held up, and will be tried again. %s", problem)
            self._paused_until = time.monotonic() + _RETRY_SECONDS
            return False
        waited = set(self._waiting)
        waiting = waited.difference(offsets)
        for each in labels:
            if each.miss and each.miss.outcome == "waiting":
                waiting.add(each.offset)
                if each.offset in waited:
                    continue
            self._settle(each, outbox)
        changed = stop != self._cursor or waiting != waited
        self._cursor, self._waiting = stop, sorted(waiting)
        return changed

    def _settle(self, each: Resolved, outbox: Outbox) -> None:
        if each.label and not each.miss:
            outcome, detail = self._decider.decide(each, each.label, outbox)
        else:
            assert each.miss
            outcome, detail = each.miss.outcome, each.miss.cause
        self._receipts = [
            *self._receipts[1 - _RECEIPTS :],
            {"offset": each.offset, "outcome": outcome, "detail": detail},
        ]
        if outcome == "waiting":
            return
        self._counts[outcome] += 1
        outbox.counts[f"labels_{outcome}"] += 1
        if each.miss:
            reject = reject_message(Reject(0, detail, each.raw), *self._source, each.offset)
            outbox.send(self._topic(topics.REJECTS), reject, self._source.key)
