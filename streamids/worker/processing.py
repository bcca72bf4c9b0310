"""Takes one stage's partitions through a transaction: their batches, their ticks and their snapshots."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from streamids.errors import StreamidsError
from streamids.kafka.batches import Batch
from streamids.kafka.interruptions import InterruptionError, interruptible
from streamids.kafka.joining import joined
from streamids.kafka.outbox import Outbox
from streamids.kafka.topics import STATE
from streamids.worker.delivery import Delivery
from streamids.worker.partition_state import PartitionState
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage, Task
from streamids.worker.status import WorkerStatus

log = logging.getLogger(__name__)

# Scheduled snapshots hold up a transaction for about this long, at most.
_SNAPSHOT_SECONDS = 0.03


class Processing:
    def __init__(self, settings: WorkerSettings, stage: Stage, status: WorkerStatus) -> None:
        self._settings, self._stage, self._status = settings, stage, status

    def deliveries(self, state: PartitionState, batch: Batch, outbox: Outbox) -> Iterator[Delivery[Task]]:
        """The agent must be done with each before the next is asked for, which raises if it failed."""
        end = int(batch.offsets[-1]) + 1
        if self._stage.is_internal:
            with interruptible(self._settings.kafka, f"read {batch.partition.topic}"):
                batch = joined(self._settings.kafka, batch)
        answered, new = state.split(batch)
        while answered.values:
            with self._blaming_snapshot(state):
                some, answered = state.up_to_next_step(answered)
            yield from self._deliver(state, some, outbox.scratch())
            outbox.counts.update(rederived=len(some.values))
        if new.values:
            state.pass_over(int(new.offsets[0]))
            if not state.has_ticked:
                self.tick(state, outbox, final=False)
            yield from self._deliver(state, new, outbox)
        state.pass_over(end)

    def tick(self, state: PartitionState, outbox: Outbox, final: bool) -> None:
        with self._blaming_snapshot(state):
            state.tick(outbox, final)

    def save_those_due(self, states: list[PartitionState], outbox: Outbox) -> None:
        deadline = time.monotonic() + _SNAPSHOT_SECONDS
        largest = max((state.snapshot_size for state in states), default=0)
        urgency = {state: state.snapshot_urgency(self._settings, len(states), largest) for state in states}
        for state in sorted(urgency, key=urgency.__getitem__, reverse=True):
            if urgency[state] < 1 or time.monotonic() > deadline:
                break
            state.save(outbox, self._settings.kafka.topic(STATE))

    def _deliver(self, state: PartitionState, batch: Batch, outbox: Outbox) -> Iterator[Delivery[Task]]:
        yield (delivery := Delivery(state.task, batch, outbox))
        with self._blaming_snapshot(state):
            delivery.done.result(timeout=0)
        state.processed(batch)

    @contextmanager
    def _blaming_snapshot(self, state: PartitionState) -> Iterator[None]:
        """A task that fails before it has done anything new would fail at every start."""
        try:
            yield
        except (StreamidsError, MemoryError):
            raise
        except Exception as fault:
            if not state.is_resuming:
                raise
            log.debug("A task failed as it resumed", exc_info=True)
            cause = f"going on from it failed with {fault!r}"
            self._status.snapshot_faults[self._stage.name, state.partition] = cause
            raise InterruptionError(f"The snapshot of {state.partition} is faulty") from None
