"""When each flow of a replay is due, in seconds from its start."""

import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Seconds = NDArray[np.float64]

# A jump this long, either way, is a wrong clock or another capture, and takes no time to replay.
_JUMP_SECONDS = 86_400.0
_STEP_SECONDS = 0.005


class RecordedTime:
    """Seconds of recorded time since the first flow. It never runs backwards, although logs do."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._elapsed = self._reached = 0.0

    def advance(self, times: Seconds) -> Seconds:
        """A flow with no time goes with the one before it."""
        due = np.full(len(times), self._reached)
        known = np.isfinite(times)
        if known.any():
            edges = np.pad(times[known], 1, "edge")
            # One stray time must not stall the replay.
            steady = np.median([edges[:-2], edges[1:-1], edges[2:]], axis=0)
            steps = np.diff(steady, prepend=steady[0] if self._last is None else self._last)
            elapsed = self._elapsed + np.where(np.abs(steps) > _JUMP_SECONDS, 0, steps).cumsum()
            due[known] = np.maximum(elapsed, self._reached)
            np.maximum.accumulate(due, out=due)
            self._last, self._elapsed, self._reached = steady[-1], elapsed[-1], due[-1]
        return due


class Pacer:
    def __init__(self) -> None:
        self._started: float | None = None

    def release(self, due: Seconds) -> Iterator[slice]:
        """Yield runs of a batch as they fall due."""
        self._started = self._started or time.monotonic()
        done = 0
        while done < len(due):
            if (wait := self._started + due[done] - time.monotonic()) > 0:
                time.sleep(min(max(wait, _STEP_SECONDS), 1))
            ready = int(due.searchsorted(time.monotonic() - self._started, "right"))
            if ready > done:
                yield slice(done, ready)
            done = ready
