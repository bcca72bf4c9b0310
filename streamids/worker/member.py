"""This worker's share of one stage: its consumer, and the partitions that it holds."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager

from confluent_kafka.admin import AdminClient

from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.interruptions import interruptible
from streamids.kafka.offsets import committed_offsets, end_offsets, first_offsets
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.source import Polled, Source, fetch_properties
from streamids.kafka.topic_ids import check_topic_ids
from streamids.kafka.topics import STATE
from streamids.kafka.transactions import Progress
from streamids.worker.delivery import Delivery
from streamids.worker.partition_state import PartitionState
from streamids.worker.processing import Processing
from streamids.worker.recovery import Recovery
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage, Task
from streamids.worker.status import WorkerStatus

log = logging.getLogger(__name__)

# A transaction's messages are in memory two or three times over.
_SNAPSHOTS_AT_ONCE = 32


class Member:
    def __init__(
        self,
        settings: WorkerSettings,
        stage: Stage,
        status: WorkerStatus,
        admin: AdminClient,
        partition_counts: Mapping[str, int],
        topic_ids: Mapping[str, str],
        transaction: Callable[[], AbstractContextManager[Outbox]],
    ) -> None:
        """`transaction` starts after every earlier one has committed, and commits before it ends."""
        self.stage = stage
        self.held: dict[Partition, PartitionState] = {}
        self.announces_final_tick = False
        self._settings, self._status, self._admin, self._transaction = settings, status, admin, transaction
        self._topic_ids = {topic: topic_ids[topic] for topic in stage.topics}
        self._processing = Processing(settings, stage, status)
        self._state_topic = settings.kafka.topic(STATE)
        properties = {
            "group.id": stage.group,
            "session.timeout.ms": int(settings.session_timeout * 1000),
            # A member hears of a rebalance at its next heartbeat.
            "heartbeat.interval.ms": 500,
            **fetch_properties(len(partitions_of(stage.topics, partition_counts))),
        }
        self._show_held()
        self.source = Source(settings.kafka, stage.topics, properties, self._take, self._release)

    def work(self, polled: Polled, outbox: Outbox, *, tick: bool, final: bool) -> Iterator[Delivery[Task]]:
        """Yields the batches for the stage's agent, and does the rest in between."""
        for batch in polled.batches:
            state = self.held[batch.partition]
            self._measure_lag(state, int(batch.offsets[-1]) + 1)
            yield from self._processing.deliveries(state, batch, outbox)
        for partition, end in polled.ends.items():
            self.held[partition].pass_over(end)
        if tick or final:
            for state in self.held.values():
                self._measure_lag(state, state.position)
                self._processing.tick(state, outbox, final)
        self._processing.save_those_due(list(self.held.values()), outbox)

    def save(self, partitions: list[Partition]) -> None:
        """Snapshot them. Even with none, it waits for the transaction that is in flight."""
        for start in range(0, len(partitions) or 1, _SNAPSHOTS_AT_ONCE):
            with self._transaction() as outbox:
                for partition in partitions[start : start + _SNAPSHOTS_AT_ONCE]:
                    self.held[partition].save(outbox, self._state_topic)

    def conclude(self, outbox: Outbox) -> Progress:
        reached = {
            at: state.conclude(outbox, self._state_topic, self.announces_final_tick)
            for at, state in self.held.items()
        }
        offsets = {at: offset for at, offset in reached.items() if offset}
        return Progress(self.source.consumer, offsets)

    def _take(self, partitions: list[Partition]) -> Mapping[Partition, int]:
        kafka = self._settings.kafka
        with self._transaction() as outbox, SnapshotReader(kafka) as snapshots:
            with interruptible(kafka, "find where to resume"):
                # First, because it waits for whatever the last owner left open.
                committed = committed_offsets(self.source.consumer, partitions)
                firsts = first_offsets(self._admin, partitions)
                ends = end_offsets(self._admin, partitions, past_open_transactions=True)
                check_topic_ids(self._admin, self._topic_ids)
            recovery = Recovery(
                self._settings,
                self.stage,
                snapshots,
                self._topic_ids,
                committed,
                firsts,
                ends,
                self._status.set_aside,
            )
            for partition in partitions:
                known_fault = self._status.snapshot_faults.pop((self.stage.name, partition), None)
                self.held[partition] = recovery.take(partition, outbox, known_fault)
            self._show_held()
            for partition in partitions:
                self._processing.tick(self.held[partition], outbox, final=False)
        return {partition: self.held[partition].position for partition in partitions}

    def _release(self, partitions: list[Partition]) -> None:
        """Leave a snapshot, so that the next owner has nothing to catch up on."""
        self.save(partitions)
        for partition in partitions:
            log.info("%s: handed over at offset %d", partition, self.held.pop(partition).status.offset)
        self._show_held()

    def _measure_lag(self, state: PartitionState, position: int) -> None:
        state.status.lag = max(0, self.source.known_end(state.partition) - position)

    def _show_held(self) -> None:
        self._status.show(self.stage.name, {at: state.status for at, state in self.held.items()})
