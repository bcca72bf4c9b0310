"""What a running worker knows about itself. Other threads may read it at any time."""

import threading
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from streamids.kafka.batches import Partition
from streamids.worker.stage import Task

COUNTERS = (
    *("messages", "verdicts", "anomalies", "rejected", "skipped", "lost_offsets", "alerts"),
    *("transactions", "snapshots", "snapshot_bytes", "rederived", "interruptions", "too_large"),
)


@dataclass
class PartitionStatus:
    offset: int
    lag: int = 0
    catching_up: bool = False
    """Rebuilding its state from the input since the last snapshot."""
    task: dict[str, Any] = field(default_factory=dict)
    """For the detect stage, `Stream.status()`."""


class SetAside(NamedTuple):
    """A task that has had only committed input. Once that is deleted, no snapshot can catch up with it."""

    task: Task
    topic_id: str
    position: int


@dataclass
class WorkerStatus:
    ready: bool = False
    """Connected, and a member of every stage's group, with or without partitions."""
    last_progress: float = field(default_factory=time.monotonic)
    """`time.monotonic()` when the loop last went round, with or without input."""
    last_commit: float | None = None
    """Seconds since the epoch."""
    counters: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(COUNTERS, 0)))
    """Only what has been committed is counted."""
    partitions: dict[str, dict[Partition, PartitionStatus]] = field(default_factory=dict)
    """By stage. Each inner dict is replaced, never resized, so it is safe to loop over."""
    snapshot_faults: dict[tuple[str, Partition], str] = field(default_factory=dict)
    """By stage and partition: what went wrong after a snapshot had loaded, for the next session to act on."""
    set_aside: dict[Partition, SetAside] = field(default_factory=dict)
    """The flow partitions of the last session."""
    commit_seconds: deque[float] = field(default_factory=lambda: deque(maxlen=1000))
    """Of recent transactions. Copy with `list` before looping."""
    latency_seconds: deque[float] = field(default_factory=lambda: deque(maxlen=1000))
    """From the Kafka timestamp of a transaction's oldest flow to its commit."""
    _writing: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def committed(self, counts: Counter[str], seconds: float, oldest_flow: float | None) -> None:
        self.last_commit = now = time.time()
        self.count(**counts, transactions=1)
        self.commit_seconds.append(seconds)
        if oldest_flow is not None:
            self.latency_seconds.append(max(0.0, now - oldest_flow))

    def lag(self, stage: str) -> int:
        return sum(each.lag for each in self.partitions[stage].values())

    def count(self, **counts: int) -> None:
        with self._writing:
            self.counters.update(counts)

    def show(self, stage: str, partitions: dict[Partition, PartitionStatus]) -> None:
        with self._writing:
            self.partitions = self.partitions | {stage: partitions}
