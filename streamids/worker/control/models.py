"""Chooses the snapshots that an export, an import or a rollback uses."""

from collections.abc import Mapping
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException

from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition
from streamids.kafka.clients import explained, new_producer
from streamids.kafka.outbox import Outbox
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Manifest, Saved, write_snapshot
from streamids.kafka.topics import STATE, partition_counts
from streamids.worker.control.events import Replacement, SnapshotName

History = Mapping[Partition, list[Manifest]]

# Imported files are kept, and thinned out, like one more partition's snapshots.
_IMPORT_STAGE, _IMPORTS = "import", Partition("model", 0)


class Selection(NamedTuple):
    """None stands for all."""

    topic: str | None = None
    number: int | None = None

    def of(self, history: History) -> History:
        if not history:
            raise StreamidsError(
                "No partition has a model yet. Check --prefix; `worker --model FILE` starts from a file."
            )
        chosen = {
            source: kept
            for source, kept in history.items()
            if self.topic in (None, source.topic) and self.number in (None, source.number)
        }
        if not chosen:
            raise StreamidsError(f"No such partition has a model. These have: {names(history)}")
        return chosen


def names(history: History) -> str:
    listed = [f"{source.topic}:{source.number}" for source in history]
    return ", ".join(listed[:8] + ["..."] * (len(listed) > 8))


def choose(kept: list[Manifest], serial: int | None, at: float | None) -> Manifest | None:
    """The snapshot with that number, or the last one at or before that time, or else the newest."""
    fitting = [
        each for each in kept if serial in (None, each.serial) and (at is None or int(each.time) <= at)
    ]
    return fitting[-1] if fitting else None


def replacement(whose: Selection, manifest: Manifest) -> Replacement:
    name = SnapshotName(
        stage=manifest.stage,
        topic=manifest.topic,
        partition=manifest.partition,
        bookmark=str(manifest.bookmark),
    )
    return Replacement(topic=whose.topic, partition=whose.number, snapshot=name)


def upload(settings: KafkaSettings, blob: bytes) -> Manifest:
    """Put a model file where every worker can read it."""
    with SnapshotReader(settings) as snapshots:
        earlier = snapshots.of(_IMPORT_STAGE, _IMPORTS)
    topic, outbox = settings.topic(STATE), Outbox(partition_counts(settings))
    history = earlier[-1].history if earlier else ()
    manifest = write_snapshot(outbox, topic, _IMPORT_STAGE, _IMPORTS, 0, Saved(blob), history)
    errors: list[KafkaError | None] = []
    producer = new_producer(
        settings, {"on_delivery": lambda error, _: errors.append(error), "message.timeout.ms": 60_000}
    )
    with explained(settings, f"write to {topic}"):
        outbox.deliver(producer, producer.flush)
        if error := next(filter(None, errors), None):
            raise KafkaException(error)
    if manifest.bookmark.state_offset < 0:
        raise StreamidsError(f"Cannot write to {topic}: the broker did not take the model")
    return manifest
