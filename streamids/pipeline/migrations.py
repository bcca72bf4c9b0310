"""Brings a stream's snapshot from an earlier format version to the present one.

A step spells out its own names and sizes, so that later changes to the detectors cannot alter it.
"""

from collections.abc import Callable

import numpy as np

from streamids.pipeline.context_migration import add_clocks
from streamids.pipeline.output import Message


def _add_landmarks(stored: Message) -> None:
    """`adaptive` on a table starts with none, and finds them in its sample at its next fit."""
    for lane in stored["lanes"]:
        model, space = lane["model"], lane["model"]["space"]
        if stored["detector"] == "adaptive" and space["layout"] != "flow":
            model["detector"] |= {
                ".watch.landmarks.points.logs": np.zeros((256, len(space["numeric"])), np.float32),
                ".watch.landmarks.points.codes": np.zeros((256, len(space["categorical"])), np.int32),
                ".watch.landmarks.size": np.zeros((), np.int32),
                ".watch.landmarks.reach": np.zeros((), np.float32),
                ".watch.landmarks.strangers": np.zeros((), np.float32),
            }


# Each step beside the version that brought it in. A snapshot of an earlier version needs it.
_STEPS: list[tuple[int, Callable[[Message], None]]] = [(2, _add_landmarks), (3, add_clocks)]


def migrated(stored: Message, version: int) -> Message:
    for since, step in _STEPS:
        if version < since:
            step(stored)
    return stored
