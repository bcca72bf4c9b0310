"""What a stage gives the transaction loop.

The loop commits whatever a task puts in the outbox, the offsets of its input and its snapshots
together. It calls every method from one thread, never two at once.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from streamids.kafka.batches import Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved


class Task(Protocol):
    """One stage's state for one partition. The stage's agent gives it the input."""

    def tick(self, outbox: Outbox, final: bool) -> bool:
        """Do what depends on the clock or on anything else but the input.

        Runs before the first batch, a few times a second, and with `final` at the end of the input.
        Return True if the state changed: it is then snapshotted in this same transaction.
        """

    def dump(self) -> Saved: ...

    def restore(self, saved: Saved) -> None:
        """Any exception means that the snapshot cannot be used. A StreamidsError says why."""

    def status(self) -> dict[str, Any]: ...


@runtime_checkable
class KeepsOffsets(Protocol):
    """A task whose state holds offsets of its input."""

    def start_over(self) -> None:
        """The input is a new topic of the old name, so its offsets will repeat. Follows `restore`."""


@runtime_checkable
class TakesSteps(Protocol):
    """A task whose ticks make some changes that need no snapshot, because they can be made again."""

    last_step: int | None
    """The mark of the change that the last tick made, if it made one. It commits with the position."""

    def repeat_step(self, mark: int) -> bool:
        """Return True if that was not possible, and the state needs a snapshot."""


@dataclass(frozen=True)
class Stage:
    name: str
    """Names its Faust agent and its snapshots."""
    group: str
    """A consumer group of its own, so that input partitions spread evenly over the workers."""
    topics: tuple[str, ...]
    new_task: Callable[[Partition], Task]
    new_starts: Callable[[], Mapping[Partition, int]] = dict
    """Where a partition that the group has never read starts, if not at its first offset."""
    answers_in: tuple[str, ...] = ()
    """Topics in which its agent leaves the `topic`, `partition` and `offset` or `last_offset` of its
    input. They show where to resume if the group's offsets have expired."""
    is_internal: bool = False
    """Its input is the output of stages listed before it."""
    keeps_history: bool = True
    """Keep older snapshots to roll back to, rather than only the last two."""
