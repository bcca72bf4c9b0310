"""Snapshots on the state topic: a manifest, followed by checksummed parts that each fit a message.

Every snapshot has keys of its own, so compaction never mixes two; tombstones remove old ones.
"""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import orjson
from confluent_kafka import KafkaError, Message

from streamids.kafka.batches import Partition
from streamids.kafka.message_size import shortened
from streamids.kafka.outbox import Outbox, Run
from streamids.kafka.segments import Segment, part_key, update_segments
from streamids.kafka.snapshot_history import PERIODS, worth_keeping
from streamids.kafka.snapshot_parts import PART_BYTES, checksum, find_parts, split_parts
from streamids.kafka.snapshot_parts import UnusableSnapshotError as UnusableSnapshotError

VERSION = 1


@dataclass(frozen=True)
class Saved:
    blob: bytes
    notes: dict[str, Any] = field(default_factory=dict)
    """Goes in the manifest, where it can be read without the blob. Very long lists in it are cut."""
    segments: Mapping[str, bytes] = field(default_factory=dict)
    """Each is written once, however many snapshots have it, so a name must always mean the same bytes."""


class Kept(NamedTuple):
    serial: int
    time: float
    parts: int


@dataclass
class Bookmark:
    """Committed with an input offset. It names the snapshot to resume from, and where to find it."""

    serial: int
    state_partition: int
    state_offset: int = -1

    def delivered(self, error: KafkaError | None, manifest: Message) -> None:
        offset = manifest.offset()
        self.state_offset = -1 if error or offset is None else offset

    def __str__(self) -> str:
        return f"snapshot {self.serial} at {self.state_partition}:{self.state_offset}"

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        match = re.fullmatch(r"snapshot (\d+) at (\d+):(-?\d+)", text or "")
        return cls(*map(int, match.groups())) if match else None


@dataclass(frozen=True)
class Manifest:
    stage: str
    topic: str
    partition: int
    serial: int
    time: float
    offset: int
    """The next offset of the input: the state covers everything before it."""
    size: int
    parts: list[str]
    """SHA-256 of each."""
    older: list[Kept]
    """The earlier snapshots that were kept, oldest first."""
    notes: dict[str, Any]
    bookmark: Bookmark
    segments: Sequence[Segment] = ()
    """This snapshot's, and those that only the older ones need."""

    @property
    def source(self) -> Partition:
        return Partition(self.topic, self.partition)

    @property
    def key(self) -> str:
        return snapshot_key(self.stage, self.source, self.serial)

    @property
    def history(self) -> list[Kept]:
        return [*self.older, Kept(self.serial, self.time, len(self.parts))]


def snapshot_key(stage: str, source: Partition, serial: int) -> str:
    return f"{stage}/{source.topic}/{source.number}/{serial}"


def write_snapshot(
    outbox: Outbox,
    state_topic: str,
    stage: str,
    source: Partition,
    offset: int,
    saved: Saved,
    history: Sequence[Kept],
    state_partition: int | None = None,
    *,
    stored_segments: Sequence[Segment] = (),
    reuses_segments: bool = True,
    keeps_history: bool = True,
) -> Manifest:
    """Add a snapshot to the outbox, with tombstones for those that drop out of the history.

    Give the history's `state_partition`: tombstones only work there, even if the topic has grown since.
    """
    now, serial = time.time(), history[-1].serial + 1 if history else 1
    parts = split_parts(saved.blob)
    kept = worth_keeping([*(earlier.time for earlier in history), now], PERIODS if keeps_history else ())
    older = [earlier for index, earlier in enumerate(history) if index in kept]
    if state_partition is None:
        state_partition = outbox.partition_for(state_topic, source)
    bookmark = Bookmark(serial, state_partition)
    checksums = list(map(checksum, parts))
    segments, changes = update_segments(
        stored_segments, saved.segments, serial, [earlier.serial for earlier in older], reuses_segments
    )
    manifest = Manifest(
        stage,
        *source,
        serial,
        now,
        offset,
        len(saved.blob),
        checksums,
        older,
        saved.notes,
        bookmark,
        segments,
    )
    values = [_encode(manifest), *parts]
    messages: list[tuple[str, bytes | None]] = list(zip(_keys(manifest.key, len(parts)), values, strict=True))
    messages += [(part_key(stage, source, part), value) for part, value in changes.items()]
    for dropped in sorted(set(history) - set(older)):
        messages += [(key, None) for key in _keys(snapshot_key(stage, source, dropped.serial), dropped.parts)]
    head, *rest = (Run(state_topic, state_partition, key, [value]) for key, value in messages)
    outbox.runs += [head._replace(on_delivery=bookmark.delivered), *rest]
    outbox.counts.update(snapshots=1, snapshot_bytes=sum(len(value or b"") for _, value in messages))
    return manifest


def read_manifest(message: Message) -> Manifest:
    try:
        fields = orjson.loads(message.value() or b"")
        if (version := fields.pop("version")) > VERSION:
            raise UnusableSnapshotError(
                f"a newer streamids wrote it (format {version}; this one reads {VERSION}), so upgrade"
            )
        if fields.pop("checksum") != checksum(orjson.dumps(fields)):
            raise ValueError
        fields["older"] = [Kept(*earlier) for earlier in fields["older"]]
        fields["segments"] = [Segment(*segment) for segment in fields.get("segments", ())]
        bookmark = Bookmark(fields["serial"], message.partition() or 0, message.offset() or 0)
        return Manifest(**fields, bookmark=bookmark)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise UnusableSnapshotError("its manifest is corrupt") from None


def join_parts(manifest: Manifest, messages: Iterable[Message]) -> bytes:
    """Take the manifest's parts from the messages that follow it, reading no further than needed."""
    _, *keys = _keys(manifest.key, len(manifest.parts))
    found = find_parts(dict(zip(keys, manifest.parts, strict=True)), messages)
    return b"".join(found[key] for key in keys)


def _keys(manifest_key: str, parts: int) -> Iterator[str]:
    yield manifest_key
    yield from (f"{manifest_key}/{index}" for index in range(parts))


def _encode(manifest: Manifest) -> bytes:
    fields = {name: value for name, value in vars(manifest).items() if name != "bookmark"}
    if not manifest.segments:
        del fields["segments"]
    notes = orjson.dumps(manifest.notes, default=list, option=orjson.OPT_SERIALIZE_NUMPY)
    fields["notes"] = orjson.Fragment(shortened(notes, PART_BYTES // 2) or notes)
    # The checksum is of the fields as a reader will see them.
    fields = orjson.loads(orjson.dumps(fields, default=list, option=orjson.OPT_SERIALIZE_NUMPY))
    return orjson.dumps({"version": VERSION, "checksum": checksum(orjson.dumps(fields)), **fields})
