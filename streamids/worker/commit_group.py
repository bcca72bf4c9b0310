"""Stages that share a transactional producer, and so commit together."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from streamids.kafka.batches import Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.source import Polled
from streamids.kafka.transactions import Committer
from streamids.worker.member import Member
from streamids.worker.status import WorkerStatus


class CommitGroup:
    """One thread uses it at a time. Two groups share nothing but topics, as two workers would."""

    def __init__(self, committer: Committer, new_outbox: Callable[[], Outbox], status: WorkerStatus) -> None:
        self.committer, self.new_outbox, self._status = committer, new_outbox, status
        self.members: list[Member] = []
        self.polled_at = time.monotonic()
        self.confirmed: dict[Partition, int] = {}
        """The offsets that it has committed."""
        self._commits = 0

    @property
    def has_worked(self) -> bool:
        """Taking over a stage's partitions can commit once, even if all real work fails."""
        return self._commits > len(self.members)

    def poll(self, most: int, interval: float, patience: float = 0) -> list[Polled]:
        """Input for each member, `interval` after the last. Partitions change hands only in here."""
        self.committer.check()
        first, *others = self.members
        wait = max(0.0, self.polled_at + interval - time.monotonic())
        polled = [first.source.poll(most, wait, patience), *(each.source.poll(most, 0) for each in others)]
        self.polled_at = time.monotonic()
        return polled

    def commit(self, outbox: Outbox, polled: Sequence[Polled] = ()) -> None:
        """Start a transaction of the outbox, the snapshots that must go with it, and the offsets.

        The latency of `polled` is measured.
        """
        progress = [reached for member in self.members if (reached := member.conclude(outbox)).offsets]
        stamps = (batch.first_timestamp for each in polled for batch in each.batches)
        oldest, counts = min((stamp for stamp in stamps if stamp > 0), default=None), outbox.counts

        def then(seconds: float) -> None:
            self._commits += 1
            self._status.committed(counts, seconds, oldest)
            self.confirmed.update({at: each.offset for sent in progress for at, each in sent.offsets.items()})

        if progress:
            self.committer.submit(outbox, progress, then)
        elif counts["rederived"]:
            self._status.count(rederived=counts["rederived"])

    @contextmanager
    def transaction(self) -> Iterator[Outbox]:
        """A transaction with no other in flight, before it or after."""
        self.committer.wait()
        outbox = self.new_outbox()
        yield outbox
        self.commit(outbox)
        self.committer.wait()

    def save_all(self) -> None:
        for member in self.members:
            member.save(list(member.held))
