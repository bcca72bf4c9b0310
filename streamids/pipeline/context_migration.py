"""Brings host context from the one clock of format versions 1 and 2 to a clock for each sensor."""

import numpy as np

from streamids.pipeline.output import Message

_MOST = 2**30


def add_clocks(stored: Message) -> None:
    """The stream's clock becomes the first of four, and every row's time is by that one."""
    for lane in stored["lanes"]:
        if (context := lane["model"]["context"]) is None:
            continue
        now, sensor, last, second_last, _, started = context.pop("clock").tolist()
        # After four years the old clock had wrapped around.
        age = _MOST if now < -_MOST else min(max(now, 0), _MOST)
        clocks = np.zeros((4, 11), np.int32)
        clocks[:, 5] = _MOST
        if started:
            clocks[0, :8] = now, sensor, last, second_last, 0, 0, 0, age
        context |= {
            "clocks": clocks,
            "repeats": np.zeros((4, 6), np.int32),
            "outliers": np.zeros(2, np.int32),
            "activity": np.pad(context["activity"], (0, 3)),
        }
        for table in ("channels", "pairs", "clients", "servers"):
            tags = context[table][:, :, 0]
            tags[:] = np.maximum(tags & (2**30 - 1), tags != 0)
