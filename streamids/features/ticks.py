"""Times as 32-bit counts of ticks. They wrap around, so only their differences mean anything."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

TICKS_PER_SECOND = 16
MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0


class Stamp(NamedTuple):
    """What the clocks need to know of a flow, in integers."""

    end: Any
    """In ticks. Sensors write flows nearly in this order."""
    start: Any
    """A hash of the exact start time."""
    minute: Any
    """The start, in minutes since the epoch."""
    server: Any
    worked: Any
    """The connection neither failed nor was empty."""
    usable: Any


def in_ticks(seconds: float) -> int:
    return int(seconds * TICKS_PER_SECOND)


def ticks(seconds: NDArray[np.float64]) -> NDArray[np.int32]:
    bounded = np.fmin(np.fmax(seconds, 0.0), 1e17)
    return (bounded * TICKS_PER_SECOND).astype(np.int64).astype(np.int32)


def minutes(seconds: NDArray[np.float64]) -> NDArray[np.int32]:
    return np.fmin(np.fmax(seconds / MINUTE, 0.0), np.iinfo(np.int32).max).astype(np.int32)


def fingerprints(seconds: NDArray[np.float64]) -> NDArray[np.int32]:
    """Equal for equal times, to the microsecond."""
    return (np.fmin(np.fmax(seconds, 0.0), 1e12) * 1e6).astype(np.int64).astype(np.int32)
