"""The offsets that a stream has had, so that input read again after a rewind is not counted twice."""

import numpy as np
from numpy.typing import NDArray

# Transaction markers and compaction leave gaps too. Beyond this many ranges, the narrowest gap is closed.
_MOST_RANGES = 16


class OffsetRanges:
    def __init__(self, ranges: list[list[int]] | None = None) -> None:
        self.ranges = ranges or []
        """First and last offset of each, in order."""

    def add(self, offsets: NDArray[np.int64]) -> NDArray[np.bool_] | None:
        """Which of a batch's offsets are new, or None if all are."""
        if not len(offsets):
            return None
        first, last = int(offsets[0]), int(offsets[-1])
        seen = [
            (offsets >= low) & (offsets <= high) for low, high in self.ranges if low <= last and high >= first
        ]
        merged: list[list[int]] = []
        for low, high in sorted([*self.ranges, [first, last]]):
            if merged and low <= merged[-1][1] + 1:
                merged[-1][1] = max(merged[-1][1], high)
            else:
                merged.append([low, high])
        if len(merged) > _MOST_RANGES:
            place = min(range(1, len(merged)), key=lambda each: merged[each][0] - merged[each - 1][1])
            merged[place - 1][1] = merged.pop(place)[1]
        self.ranges = merged
        return ~np.any(seen, axis=0) if seen else None
