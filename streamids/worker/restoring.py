"""Loads a partition's task from its snapshot, or says why that cannot be done."""

import logging
from typing import NamedTuple

from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition
from streamids.kafka.interruptions import interruptible
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Bookmark, Manifest, Saved, UnusableSnapshotError
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage, Task

log = logging.getLogger(__name__)


class Restored(NamedTuple):
    task: Task
    snapshot: Manifest | None
    """The one that the task came from."""
    newest: Manifest | None
    """The one whose history the next snapshot carries on."""


def restore(
    settings: WorkerSettings,
    stage: Stage,
    snapshots: SnapshotReader,
    partition: Partition,
    bookmark: Bookmark | None,
    known_fault: str | None,
) -> Restored:
    """`known_fault` is what went wrong after this snapshot was last loaded."""
    task, snapshot = stage.new_task(partition), None
    try:
        with interruptible(settings.kafka, "read snapshots"):
            snapshot = snapshots.find(stage.name, partition, bookmark)
            saved = snapshots.read(snapshot) if snapshot else None
        if known_fault:
            raise UnusableSnapshotError(known_fault)
        if saved:
            _load(task, saved)
        return Restored(task, snapshot, snapshot)
    except UnusableSnapshotError as problem:
        found = f"The snapshot of {partition} cannot be used: {problem}"
        if not settings.reset_models:
            raise StreamidsError(
                f"{found}. Nothing was changed. To go on without it, start once with --reset-models; "
                "`streamids model rollback` can then bring back an earlier model."
            ) from None
        log.warning("%s. Resetting it, as --reset-models allows.", found)
    with interruptible(settings.kafka, "read snapshots"):
        earlier = snapshots.of(stage.name, partition)
    return Restored(stage.new_task(partition), None, earlier[-1] if earlier else None)


def _load(task: Task, saved: Saved) -> None:
    try:
        task.restore(saved)
    except StreamidsError as refusal:
        raise UnusableSnapshotError(str(refusal).rstrip(".")) from None
    except MemoryError:  # says nothing about the snapshot
        raise
    except Exception as fault:
        log.debug("A snapshot could not be loaded", exc_info=True)
        raise UnusableSnapshotError(f"loading it failed with {fault!r}") from None
