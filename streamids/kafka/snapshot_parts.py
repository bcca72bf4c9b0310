"""Bytes of any size on the state topic, as checksummed parts that each fit a message."""

import hashlib
from collections.abc import Iterable, Mapping

from confluent_kafka import Message

from streamids.errors import StreamidsError

PART_BYTES = 900_000


class UnusableSnapshotError(StreamidsError):
    """The message completes the sentence "The snapshot cannot be used: ..."."""


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def split_parts(content: bytes) -> list[bytes]:
    return [content[start : start + PART_BYTES] for start in range(0, len(content), PART_BYTES)]


def find_parts(checksums: Mapping[str, str], messages: Iterable[Message]) -> dict[str, bytes]:
    """The part under each key of `checksums`, reading no further than needed."""
    wanted = {key.encode(): key for key in checksums}
    found: dict[str, bytes] = {}
    remaining = iter(messages)
    while len(found) < len(wanted):
        if (message := next(remaining, None)) is None:
            absent = len(wanted) - len(found)
            raise UnusableSnapshotError(f"{absent} of its {len(wanted)} parts are missing or corrupt")
        key, value = wanted.get(message.key() or b""), message.value() or b""
        # A fenced worker's aborted parts can have the same keys.
        if key and checksum(value) == checksums[key]:
            found[key] = value
    return found
