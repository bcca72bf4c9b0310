"""Commits outputs, snapshots and input offsets together, while the next batch is being scored."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from streamids.errors import StreamidsError
from streamids.kafka.background import in_background
from streamids.kafka.batches import Partition
from streamids.kafka.clients import REQUEST_SECONDS, new_producer
from streamids.kafka.interruptions import InterruptionError, interruptible
from streamids.kafka.offsets import Committed
from streamids.kafka.outbox import Outbox
from streamids.kafka.settings import KafkaSettings

PROPERTIES = {
    "compression.type": "lz4",
    # Every transaction ends in a flush, so this delays nothing.
    "linger.ms": 100,
    "queue.buffering.max.messages": 1_000_000,
    # The broker refuses a transaction until it has closed the one before, which takes a few milliseconds.
    "retry.backoff.ms": 5,
    "reconnect.backoff.max.ms": 2000,
}
_ATTEMPTS = 4
_REBALANCED = KafkaError.ILLEGAL_GENERATION, KafkaError.REBALANCE_IN_PROGRESS
_ABORT_SECONDS = 3.0
_GRACE_SECONDS = 1.0


@dataclass(frozen=True)
class Progress:
    """How far one group member has got. Committing it is also what fences a member that was replaced."""

    consumer: Consumer
    offsets: Mapping[Partition, Committed]


@dataclass(frozen=True)
class _Transaction:
    outbox: Outbox
    progress: Sequence[Progress]
    then: Callable[[float], None]
    started: float


class Committer:
    """Has at most one transaction in flight. After any error it is of no further use."""

    def __init__(
        self,
        settings: KafkaSettings,
        transactional_id: str,
        timeout_seconds: float,
        check_input: Callable[[], None] = lambda: None,
    ) -> None:
        """`check_input` runs before any offset is sent, and raises if the transaction must not commit."""
        self._settings, self._check_input = settings, check_input
        self._timeout = timeout_seconds
        identity = {
            "transactional.id": transactional_id,
            "transaction.timeout.ms": int(timeout_seconds * 1000),
            # The most that librdkafka allows beside that.
            "socket.timeout.ms": int(timeout_seconds * 1000) - 100,
        }
        self._producer = new_producer(settings, PROPERTIES | identity)
        self._transaction: _Transaction | None = None
        self._attempts = 0
        # This also ends whatever transaction an earlier producer of the same id left open.
        self._launch(self._initialise, REQUEST_SECONDS)

    def submit(self, outbox: Outbox, progress: Sequence[Progress], then: Callable[[float], None]) -> None:
        """Start a transaction, once the one before has committed. `then` is told how long it took."""
        self.wait()
        self._transaction, self._attempts = _Transaction(outbox, progress, then, time.monotonic()), 0
        self._start(self._transaction)

    def wait(self) -> None:
        """Return when everything submitted has committed, or raise."""
        while not self._outcome():
            # Trying again is safe: no partition changes hands until this member's callbacks have run,
            # and they wait here first.
            assert self._transaction
            self._start(self._transaction)
        self._transaction = None

    def check(self) -> None:
        """Raise if the last transaction has failed, without waiting for one that is under way."""
        if self._in_flight.done() or time.monotonic() > self._deadline:
            self.wait()

    def close(self) -> None:
        # A stuck call still uses the producer. The next one fences it, as both have the same id.
        if self._ends_in_time():
            # Closing aborts an open transaction, and waits for a frozen broker without any limit.
            wait([in_background("close", self._close_producer)], _GRACE_SECONDS)

    def _close_producer(self) -> None:
        # A producer that has failed for good raises that again, from every call.
        with suppress(KafkaException):
            self._producer.purge()
        with suppress(KafkaException):
            self._producer.close()

    def _launch(self, calls: Callable[[], bool], their_timeouts: float) -> None:
        self._deadline = time.monotonic() + their_timeouts + _ABORT_SECONDS + _GRACE_SECONDS
        self._in_flight: Future[bool] = in_background("commit", calls)

    def _ends_in_time(self) -> bool:
        """`send_offsets_to_transaction` ignores its timeout while it looks for the group's coordinator."""
        return bool(wait([self._in_flight], max(self._deadline - time.monotonic(), _GRACE_SECONDS)).done)

    def _outcome(self) -> bool:
        if not self._ends_in_time():
            raise InterruptionError("Kafka did not answer a commit")
        return self._in_flight.result()

    def _initialise(self) -> bool:
        with interruptible(self._settings, "start transactions"):
            self._producer.init_transactions(REQUEST_SECONDS)
        return True

    def _start(self, transaction: _Transaction) -> None:
        """Only the waiting goes to the other thread. Each delivery report needs Python's lock, and a
        consumer makes other threads wait for as long as it is being polled."""
        self._attempts += 1
        with interruptible(self._settings, "commit"):
            try:
                self._producer.begin_transaction()
                # A message that the broker refuses fails the transaction's next call.
                transaction.outbox.deliver(self._producer, self._flush)
                memberships = [member.consumer.consumer_group_metadata() for member in transaction.progress]
                # The broker checks no generation for an empty id, which is what an expelled member has.
                if not all(member.consumer.memberid() for member in transaction.progress):
                    raise InterruptionError("This worker is no longer in its consumer group")
            except (KafkaException, InterruptionError):
                self._abort()
                raise
        self._launch(partial(self._commit, transaction, memberships), (len(memberships) + 2) * self._timeout)

    def _commit(self, transaction: _Transaction, memberships: Sequence[object]) -> bool:
        """False if it was aborted only because the group's generation moved on meanwhile."""
        with interruptible(self._settings, "commit"):
            try:
                self._check_input()
                for member, membership in zip(transaction.progress, memberships, strict=True):
                    # Only after delivery do bookmarks know where their snapshots are.
                    offsets = [
                        TopicPartition(*partition, reached.offset, reached.metadata)
                        for partition, reached in member.offsets.items()
                    ]
                    self._producer.send_offsets_to_transaction(offsets, membership, self._timeout)
                self._producer.commit_transaction(self._timeout)
            except KafkaException as failure:
                if self._abort() and self._attempts < _ATTEMPTS and failure.args[0].code() in _REBALANCED:
                    return False
                raise
            except StreamidsError:
                self._abort()
                raise
        transaction.then(time.monotonic() - transaction.started)
        return True

    def _flush(self) -> None:
        if self._producer.flush(self._timeout):
            raise InterruptionError(f"Kafka did not take a batch of output within {self._timeout:.0f} s")

    def _abort(self) -> bool:
        with suppress(KafkaException):
            self._producer.abort_transaction(_ABORT_SECONDS)
            return True
        return False
