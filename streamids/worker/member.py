"""This worker's share of one stage: its consumer, and the partitions that it holds."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager

from confluent_kafka.admin import AdminClient

from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.interruptions import interruptible
from streamids.kafka.offsets import committed_offsets, end_offsets, first_offsets
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.source import Polled, Source, fetch_properties
from streamids.kafka.topics import STATE
from streamids.kafka.transactions import Progress
from streamids.worker.claim import Claim
from streamids.worker.recovery import Recovery
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage
from streamids.worker.status import WorkerStatus

log = logging.getLogger(__name__)

# Scheduled snapshots hold up a transaction for about this long, at most.
_SNAPSHOT_SECONDS = 0.03


class Member:
    def __init__(
        self,
        settings: WorkerSettings,
        stage: Stage,
        status: WorkerStatus,
        admin: AdminClient,
        partition_counts: Mapping[str, int],
        transaction: Callable[[], AbstractContextManager[Outbox]],
    ) -> None:
        """`transaction` starts after every earlier one has committed, and commits before it ends."""
        self.stage = stage
        self.claims: dict[Partition, Claim] = {}
        self.announces_final_tick = False
        self._settings, self._status, self._admin, self._transaction = settings, status, admin, transaction
        self._state_topic = settings.kafka.topic(STATE)
        properties = {
            "group.id": stage.group,
            "session.timeout.ms": int(settings.session_timeout * 1000),
            # A member hears of a rebalance at its next heartbeat.
            "heartbeat.interval.ms": 500,
            **fetch_properties(len(partitions_of(stage.topics, partition_counts))),
        }
        self._show_claims()
        self.source = Source(settings.kafka, stage.topics, properties, self._take, self._release)

    def work(self, polled: Polled, outbox: Outbox, *, tick: bool, final: bool) -> None:
        for batch in polled.batches:
            claim = self.claims[batch.partition]
            self._measure_lag(claim, int(batch.offsets[-1]) + 1)
            claim.handle(batch, outbox)
        for partition, end in polled.ends.items():
            self.claims[partition].pass_over(end)
        if tick or final:
            for claim in self.claims.values():
                self._measure_lag(claim, claim.position)
                claim.tick(outbox, final)
        self._save_those_due(outbox)

    def save_all(self, outbox: Outbox) -> None:
        for claim in self.claims.values():
            claim.save(outbox, self._state_topic)

    def conclude(self, outbox: Outbox) -> Progress:
        reached = {
            at: claim.conclude(outbox, self._state_topic, self.announces_final_tick)
            for at, claim in self.claims.items()
        }
        return Progress(self.source.consumer, {at: offset for at, offset in reached.items() if offset})

    def _take(self, partitions: list[Partition]) -> Mapping[Partition, int]:
        kafka = self._settings.kafka
        with self._transaction() as outbox, SnapshotReader(kafka) as snapshots:
            with interruptible(kafka, "find where to resume"):
                # First, because it waits for whatever the last owner left open.
                committed = committed_offsets(self.source.consumer, partitions)
                firsts = first_offsets(self._admin, partitions)
                ends = end_offsets(self._admin, partitions, past_open_transactions=True)
            recovery = Recovery(self._settings, self.stage, snapshots, committed, firsts, ends)
            self.claims |= {partition: recovery.claim(partition, outbox) for partition in partitions}
            self._show_claims()
            for partition in partitions:
                self.claims[partition].tick(outbox, final=False)
        return {partition: self.claims[partition].position for partition in partitions}

    def _release(self, partitions: list[Partition]) -> None:
        """Leave a snapshot, so that the next owner has nothing to catch up on."""
        with self._transaction() as outbox:
            for partition in partitions:
                self.claims[partition].save(outbox, self._state_topic)
        for partition in partitions:
            log.info("%s: handed over at offset %d", partition, self.claims.pop(partition).status.offset)
        self._show_claims()

    def _save_those_due(self, outbox: Outbox) -> None:
        deadline = time.monotonic() + _SNAPSHOT_SECONDS
        urgency = {
            claim: claim.snapshot_urgency(self._settings, len(self.claims)) for claim in self.claims.values()
        }
        for claim in sorted(urgency, key=urgency.__getitem__, reverse=True):
            if urgency[claim] < 1 or time.monotonic() > deadline:
                break
            claim.save(outbox, self._state_topic)

    def _measure_lag(self, claim: Claim, position: int) -> None:
        claim.status.lag = max(0, self.source.known_end(claim.partition) - position)

    def _show_claims(self) -> None:
        shown = {partition: claim.status for partition, claim in self.claims.items()}
        self._status.partitions = self._status.partitions | {self.stage.name: shown}
