"""A stream's own time: a running median of flow end times, which one wild timestamp cannot move.

It may step back, so that it also recovers from a run of wild timestamps.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

WINDOW = 5
DAY = 86_400
# Times past this cannot be written as dates.
_YEAR_9999 = 253_370_764_800.0


class Clock:
    def __init__(self, recent: list[float] | None = None) -> None:
        self.recent = recent or []

    @property
    def watermark(self) -> float | None:
        return sorted(self.recent)[(len(self.recent) - 1) // 2] if self.recent else None

    def advance(self, ends: NDArray[np.float64]) -> None:
        self.recent = (self.recent + ends[~np.isnan(ends)][-WINDOW:].tolist())[-WINDOW:]

    def at(self, ends: NDArray[np.float64], rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """The time around some rows of the next batch; NaN until the stream has shown a time."""
        known = np.flatnonzero(~np.isnan(ends))
        times = np.concatenate([self.recent, ends[known]])
        if not len(times):
            return np.full(len(rows), np.nan)
        width = min(WINDOW, len(times))
        centres = np.searchsorted(known, rows) + len(self.recent)
        starts = np.clip(centres - width // 2, 0, len(times) - width)
        return np.sort(times[starts[:, None] + np.arange(width)], axis=1)[:, (width - 1) // 2]


def flow_times(frame: pl.DataFrame) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Start and end of each record, or NaN."""
    if not _has_numbers(frame, "time"):
        unknown = np.full(frame.height, np.nan)
        return unknown, unknown
    starts = ends = frame["time"].to_numpy()
    if _has_numbers(frame, "duration"):
        ends = starts + np.fmax(frame["duration"].to_numpy(), 0)
    return starts, np.where((starts >= 0) & (ends < _YEAR_9999), ends, np.nan)


def _has_numbers(frame: pl.DataFrame, name: str) -> bool:
    return name in frame and frame[name].dtype == pl.Float64
