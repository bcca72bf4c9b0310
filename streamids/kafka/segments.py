"""State that never changes is written once, and shared by the snapshots that need it.

A segment's parts are keyed by their checksums, so no key ever has two values.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from confluent_kafka import Message

from streamids.kafka.batches import Partition
from streamids.kafka.snapshot_parts import checksum, find_parts, split_parts


class Segment(NamedTuple):
    name: str
    parts: list[str]
    """SHA-256 of each."""
    first: int
    last: int
    """The serials of the first and the last snapshot that need it."""


def part_key(stage: str, source: Partition, part: str) -> str:
    return f"{stage}/{source.topic}/{source.number}/segment/{part}"


def update_segments(
    stored: Sequence[Segment], wanted: Mapping[str, bytes], serial: int, older: Collection[int], reuse: bool
) -> tuple[list[Segment], dict[str, bytes | None]]:
    """The segments that snapshot `serial` and the `older` ones need, and the parts to write, by checksum.

    None deletes a part. With `reuse`, a name that the previous snapshot had is not written again.
    """
    segments: list[Segment] = []
    changes: dict[str, bytes | None] = {}
    unwritten = dict(wanted)
    for segment in stored:
        if reuse and segment.last == serial - 1 and unwritten.pop(segment.name, None) is not None:
            segments.append(segment._replace(last=serial))
        elif any(segment.first <= kept <= segment.last for kept in older):
            segments.append(segment)
    for name, content in unwritten.items():
        parts = split_parts(content)
        segments.append(Segment(name, list(map(checksum, parts)), serial, serial))
        changes.update(zip(segments[-1].parts, parts, strict=True))
    changes.update(dict.fromkeys(sorted(_parts_of(stored) - _parts_of(segments))))
    return segments, changes


def read_segments(
    stage: str, source: Partition, segments: Sequence[Segment], messages: Iterable[Message]
) -> dict[str, bytes]:
    keys = {part: part_key(stage, source, part) for part in _parts_of(segments)}
    found = find_parts({key: part for part, key in keys.items()}, messages)
    parts = {segment.name: [found[keys[part]] for part in segment.parts] for segment in segments}
    found.clear()  # so that each segment's parts are freed as it is joined
    return {name: b"".join(parts.pop(name)) for name in list(parts)}


def _parts_of(segments: Iterable[Segment]) -> set[str]:
    return {part for segment in segments for part in segment.parts}
