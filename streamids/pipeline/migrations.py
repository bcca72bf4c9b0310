"""Brings a stream's snapshot from an earlier format version to the present one.

A step spells out its own names and sizes, so that later changes to the detectors cannot alter it.
"""

from collections.abc import Callable

from streamids.pipeline.adaptive_migration import keep_examples
from streamids.pipeline.context_migration import add_clocks
from streamids.pipeline.output import Message

# Each step beside the version that brought it in. A snapshot of an earlier version needs it.
_STEPS: list[tuple[int, Callable[[Message], None]]] = [(3, keep_examples), (3, add_clocks)]


def migrated(stored: Message, version: int) -> Message:
    for since, step in _STEPS:
        if version < since:
            step(stored)
    return stored
