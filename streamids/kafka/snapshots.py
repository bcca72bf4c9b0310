"""Snapshots on the state topic: a manifest, followed by checksummed parts that each fit a message.

Every snapshot has keys of its own, so compaction never mixes two; tombstones remove old ones.
"""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import orjson
from confluent_kafka import KafkaError, Message

from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition
from streamids.kafka.outbox import Outbox, Run
from streamids.kafka.snapshot_history import worth_keeping

VERSION = 1
PART_BYTES = 900_000


class UnusableSnapshotError(StreamidsError):
    """The message completes the sentence "The snapshot cannot be used: ..."."""


@dataclass(frozen=True)
class Saved:
    blob: bytes
    notes: dict[str, Any] = field(default_factory=dict)
    """Goes in the manifest, where it can be read without the blob."""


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

    @property
    def key(self) -> str:
        return snapshot_key(self.stage, Partition(self.topic, self.partition), self.serial)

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
) -> Manifest:
    """Add a snapshot to the outbox, with tombstones for those that drop out of the history.

    Give the history's `state_partition`: tombstones only work there, even if the topic has grown since.
    """
    now, serial = time.time(), history[-1].serial + 1 if history else 1
    parts = [saved.blob[start : start + PART_BYTES] for start in range(0, len(saved.blob), PART_BYTES)]
    kept = worth_keeping([*(earlier.time for earlier in history), now])
    older = [earlier for index, earlier in enumerate(history) if index in kept]
    if state_partition is None:
        state_partition = outbox.partition_for(state_topic, source)
    bookmark = Bookmark(serial, state_partition)
    checksums = list(map(_checksum, parts))
    manifest = Manifest(
        stage, *source, serial, now, offset, len(saved.blob), checksums, older, saved.notes, bookmark
    )
    values = [_encode(manifest), *parts]
    messages: list[tuple[str, bytes | None]] = list(zip(_keys(manifest.key, len(parts)), values, strict=True))
    for dropped in sorted(set(history) - set(older)):
        messages += [(key, None) for key in _keys(snapshot_key(stage, source, dropped.serial), dropped.parts)]
    head, *rest = (Run(state_topic, state_partition, key, [value]) for key, value in messages)
    outbox.runs += [head._replace(on_delivery=bookmark.delivered), *rest]
    outbox.counts.update(snapshots=1, snapshot_bytes=sum(map(len, values)))
    return manifest


def read_manifest(message: Message) -> Manifest:
    try:
        fields = orjson.loads(message.value() or b"")
        if (version := fields.pop("version")) > VERSION:
            raise UnusableSnapshotError(
                f"a newer streamids wrote it (format {version}; this one reads {VERSION}), so upgrade"
            )
        if fields.pop("checksum") != _checksum(orjson.dumps(fields)):
            raise ValueError
        fields["older"] = [Kept(*earlier) for earlier in fields["older"]]
        bookmark = Bookmark(fields["serial"], message.partition() or 0, message.offset() or 0)
        return Manifest(**fields, bookmark=bookmark)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise UnusableSnapshotError("its manifest is corrupt") from None


def join_parts(manifest: Manifest, messages: Iterable[Message]) -> Saved:
    """Take the manifest's parts from the messages that follow it, reading no further than needed."""
    _, *keys = _keys(manifest.key, len(manifest.parts))
    wanted = {key.encode(): checksum for key, checksum in zip(keys, manifest.parts, strict=True)}
    found: dict[bytes, bytes] = {}
    remaining = iter(messages)
    while len(found) < len(wanted):
        if (message := next(remaining, None)) is None:
            absent = len(wanted) - len(found)
            raise UnusableSnapshotError(f"{absent} of its {len(wanted)} parts are missing or corrupt")
        key, value = message.key() or b"", message.value() or b""
        # A fenced worker's aborted parts can have the same keys.
        if key in wanted and _checksum(value) == wanted[key]:
            found[key] = value
    return Saved(b"".join(found[key] for key in wanted), manifest.notes)


def _keys(manifest_key: str, parts: int) -> Iterator[str]:
    yield manifest_key
    yield from (f"{manifest_key}/{index}" for index in range(parts))


def _encode(manifest: Manifest) -> bytes:
    fields = {name: value for name, value in vars(manifest).items() if name != "bookmark"}
    # The checksum is of the fields as a reader will see them.
    fields = orjson.loads(orjson.dumps(fields, default=list, option=orjson.OPT_SERIALIZE_NUMPY))
    return orjson.dumps({"version": VERSION, "checksum": _checksum(orjson.dumps(fields)), **fields})


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
