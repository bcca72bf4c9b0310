"""Recognises a summary that has been read before.

Offsets alone cannot show that, as they begin again when a topic is created again. So a summariser
names each run of rising offsets, and a summary's place is compared only within its run.
"""

import hashlib
from typing import Any

import polars as pl

_MOST_RUNS = 4096


class OffsetRuns:
    """The summariser's side: for each layout, the name of the present run and its last offset."""

    def __init__(self, state: dict[str, list[Any]] | None = None) -> None:
        self.state = dict(state or {})

    def advance(self, layout: str, frame: pl.DataFrame) -> tuple[str, int]:
        name, last = self.state.get(layout, ("", None))
        if last is None or frame["offset"][0] <= last:
            first_record = frame.drop("score", "threshold", "anomaly", "warming_up", "likely_class").row(0)
            name = hashlib.sha256(f"{name} {first_record}".encode()).hexdigest()[:16]
        self.state[layout] = [name, last := frame["offset"][-1]]
        return name, last


class HighWaterMarks:
    """The alert stage's side: how far it has read each run."""

    def __init__(self, state: dict[str, list[int]] | None = None) -> None:
        self.state = dict(state or {})

    def is_new(self, summary: dict[str, Any]) -> bool:
        if summary["run"] is None:
            return True
        run, place = f"{summary['stream']} {summary['run']}", summary["place"]
        mark = self.state.pop(run, [])
        self.state[run] = max(mark, place)
        if len(self.state) > _MOST_RUNS:
            del self.state[next(iter(self.state))]
        return bool(place > mark)
