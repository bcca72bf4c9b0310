"""Keeps output within Kafka's limit on a message. One that is too large would fail at every start.

A message between stages is sent whole, as parts followed by a list of them. Other programs read the
rest, so those messages lose items from their longest lists instead, such as an alert's samples.
"""

from collections.abc import Iterator
from typing import Any

import orjson

from streamids.kafka.snapshot_parts import PART_BYTES, checksum, split_parts

# Neither JSON nor Arrow starts with these.
PART, PART_LIST = b"\0part:", b"\0parts:"


def in_parts(value: bytes) -> list[tuple[str | None, bytes]]:
    """The keys and values of the messages that stand for one. Each part is keyed by its checksum."""
    parts = [(checksum(PART + part), PART + part) for part in split_parts(value)]
    return [*parts, (None, PART_LIST + orjson.dumps([key for key, _ in parts]))]


def shortened(encoded: bytes, limit: int = PART_BYTES) -> bytes | None:
    """JSON with its largest lists halved until it fits. None if it is not lists that make it large."""
    while len(encoded) > limit:
        message = orjson.loads(encoded)
        size, largest = max(_lists(message), key=lambda sized: sized[0], default=(0, []))
        if size < limit // 10:
            return None
        del largest[len(largest) // 2 :]
        encoded = orjson.dumps(message)
    return encoded


def _lists(value: Any) -> Iterator[tuple[int, list[Any]]]:
    """The outermost lists with their sizes. A list of one item gives way to any large one inside it."""
    if isinstance(value, dict):
        for item in value.values():
            yield from _lists(item)
    elif isinstance(value, list):
        size = len(orjson.dumps(value))
        inner = [sized for sized in _lists(value[0]) if 2 * sized[0] > size] if len(value) == 1 else []
        yield from inner or [(size, value)]
