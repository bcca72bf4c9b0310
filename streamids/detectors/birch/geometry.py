"""The space in which distances are measured.

A *position* is a row with its categories one-hot and, under log scaling, its numbers as signed
logarithms. A *point* is a position scaled to the range seen so far. Positions are what is stored,
since they stay valid when the range widens.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamids.features.space import FeatureSpace, Rows

Floats = NDArray[np.float64]

# A wild value counts as this many ranges away, so that it cannot overflow a kernel.
_FARTHEST = 100.0


class Range(NamedTuple):
    """Per column of a position."""

    low: Floats
    high: Floats

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        one_hot = sum(space.slots)
        unseen = np.full(len(space.numeric), np.inf)
        return cls(np.append(unseen, np.zeros(one_hot)), np.append(-unseen, np.ones(one_hot)))

    def widened(self, positions: Floats) -> "Range":
        return Range(
            np.fmin(self.low, np.fmin.reduce(positions, initial=np.inf)),
            np.fmax(self.high, np.fmax.reduce(positions, initial=-np.inf)),
        )

    def points(self, positions: NDArray[Any]) -> Floats:
        """What is not known sits at the low end."""
        low, span = self._low_and_span()
        return np.where(np.isnan(positions), 0, np.clip((positions - low) / span, -_FARTHEST, _FARTHEST))

    def positions(self, points: Floats) -> Floats:
        low, span = self._low_and_span()
        return low + points * span

    def _low_and_span(self) -> tuple[Floats, Floats]:
        seen = self.low <= self.high
        low, high = np.where(seen, self.low, 0), np.where(seen, self.high, 0)
        # A feature that has hardly moved is measured against its own size, so a small move stays small.
        span = np.maximum(high - low, np.abs(high) / 10)
        return low, np.where(span > 0, span, 1)


@dataclass(frozen=True)
class Geometry:
    space: FeatureSpace
    logarithmic: bool

    def positions(self, rows: Rows) -> Floats:
        numbers = rows.numeric.astype(np.float64)
        positions = np.zeros((rows.size, self.space.width))
        positions[:, : numbers.shape[1]] = (
            np.copysign(np.log1p(np.abs(numbers)), numbers) if self.logarithmic else numbers
        )
        positions[np.arange(rows.size)[:, None], self._edges[:-1] + rows.codes] = 1
        return positions

    def features(self, positions: Floats) -> Floats:
        """Back to the units of `Rows`, with the commonest code of each category."""
        numbers, *categories = self.split(positions)
        if self.logarithmic:
            numbers = np.copysign(np.expm1(np.abs(numbers)), numbers)
        return np.column_stack([numbers, *(category.argmax(axis=1) for category in categories)])

    def split(self, columns: Floats) -> list[Floats]:
        """The numeric columns, then those of each category."""
        return np.split(columns, self._edges[:-1], axis=1)

    @property
    def _edges(self) -> NDArray[np.int64]:
        return np.cumsum((len(self.space.numeric), *self.space.slots))
