"""One connection to Kafka, from joining the groups to the first failure.

Nothing is ever rolled back in memory. After a failure the session is closed, and the next one
starts from what Kafka has committed, just as it would after a crash. Only if the input itself
has been deleted does a task outlive its session.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from streamids.kafka.batches import Partition
from streamids.kafka.clients import new_admin
from streamids.kafka.interruptions import InterruptionError, interruptible
from streamids.kafka.outbox import Outbox
from streamids.kafka.source import Polled
from streamids.kafka.topic_ids import TopicWatch, check_topic_ids
from streamids.kafka.topics import FLOWS, PLANS, partition_counts
from streamids.kafka.transactions import Committer
from streamids.worker.member import Member
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage
from streamids.worker.status import SetAside, WorkerStatus


class InputGoneError(InterruptionError):
    """Whoever deleted the topic may be about to create it again."""


class Session:
    def __init__(
        self,
        settings: WorkerSettings,
        stages: Sequence[Stage],
        status: WorkerStatus,
        transactional_id: str,
        cleanup: ExitStack,
    ) -> None:
        """The first stage is the one whose input sets the pace."""
        self._settings, self._status = settings, status
        with interruptible(settings.kafka, "list the topics"):
            self.partition_counts = partition_counts(settings.kafka)
        own = (settings.kafka.topic(name) for name in PLANS if name != FLOWS)
        self.admin = new_admin(settings.kafka)
        inputs = [topic for stage in stages for topic in stage.topics]
        with interruptible(settings.kafka, "identify the topics"):
            self._watch = TopicWatch(settings.kafka, inputs)
        ids = self.topic_ids = self._watch.ids
        if missing := ({*own, *inputs} - self.partition_counts.keys()) | ({*inputs} - ids.keys()):
            kind = InputGoneError if missing <= {*settings.input_topics} else InterruptionError
            raise kind(f"The topic {min(missing)} is gone, or this account may not see it")
        status.set_aside = {
            at: kept for at, kept in status.set_aside.items() if kept.topic_id != ids[at.topic]
        }
        self._internal = {topic for stage in stages if stage.is_internal for topic in stage.topics}
        self.members: list[Member] = []
        for stage in stages:
            self.members.append(
                Member(settings, stage, status, self.admin, self.partition_counts, ids, self.transaction)
            )
            cleanup.callback(self.members[-1].source.close)
        # Input is committed only if it came from the very topics that the session began with.
        check = partial(check_topic_ids, self.admin, ids, settings.transaction_timeout)
        self.committer = Committer(settings.kafka, transactional_id, settings.transaction_timeout, check)
        # Closed first: a transaction in flight still uses the consumers.
        cleanup.callback(self.committer.close)
        self._polled_at = time.monotonic()
        self._oldest_flow: float | None = None
        self._confirmed: dict[Partition, int] = {}

    def poll(self, *, hold_flows: bool) -> list[Polled]:
        """Input for each member. Partitions change hands only in here, between transactions."""
        wait = max(0.0, self._polled_at + self._settings.commit_interval - time.monotonic())
        pacer, *others = self.members[hold_flows:]
        try:
            self.committer.check()
            with interruptible(self._settings.kafka, "identify the topics"):
                self._watch.check()
            polled = [
                *[Polled([], {})] * hold_flows,
                pacer.source.poll(self._settings.batch_records, wait),
                *(member.source.poll(self._settings.batch_records, 0) for member in others),
            ]
        except InterruptionError:
            self._set_tasks_aside()
            raise
        self._polled_at = self._status.last_progress = time.monotonic()
        self._status.ready = all(member.source.joined for member in self.members)
        stamps = [batch.first_timestamp for batch in polled[0].batches if batch.first_timestamp > 0]
        self._oldest_flow = min(stamps, default=None)
        return polled

    def new_outbox(self) -> Outbox:
        return Outbox(self.partition_counts, self._internal)

    def commit(self, outbox: Outbox) -> None:
        """Start a transaction of the outbox, the snapshots that must go with it, and the offsets."""
        progress = [reached for member in self.members if (reached := member.conclude(outbox)).offsets]
        oldest, self._oldest_flow, counts = self._oldest_flow, None, outbox.counts

        def then(seconds: float) -> None:
            self._status.committed(counts, seconds, oldest)
            self._confirmed.update(
                {at: each.offset for sent in progress for at, each in sent.offsets.items()}
            )

        if progress:
            self.committer.submit(outbox, progress, then)
        elif counts["rederived"]:
            self._status.counters["rederived"] += counts["rederived"]

    @contextmanager
    def transaction(self) -> Iterator[Outbox]:
        """A transaction with no other in flight, before it or after."""
        self.committer.wait()
        outbox = self.new_outbox()
        yield outbox
        self.commit(outbox)
        self.committer.wait()

    def save_all(self) -> None:
        with self.transaction() as outbox:
            for member in self.members:
                member.save_all(outbox)

    def _set_tasks_aside(self) -> None:
        for at, state in self.members[0].held.items():
            if state.position == self._confirmed.get(at):
                self._status.set_aside[at] = SetAside(state.task, self.topic_ids[at.topic], state.position)
