"""A column of text with few distinct values, held as those values and a code per row.

Each Polars call has a fixed cost that a small batch cannot repay. This way a value is looked at once,
in Python, and rows are handled by NumPy.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

# Below this many rows, Python is quicker than a call to Polars.
FEW_ROWS = 200


class Words(NamedTuple):
    values: Sequence[Any]
    codes: NDArray[np.integer]

    @classmethod
    def of(cls, column: pl.Series | list[Any]) -> Self:
        if isinstance(column, pl.Series):
            if column.dtype == pl.String and len(column) > 10 * FEW_ROWS:
                column = column.cast(pl.Enum(column.unique().drop_nulls()))
            if isinstance(column.dtype, pl.Enum):
                values, found = [*column.dtype.categories.to_list(), None], column.to_physical()
                if found.has_nulls():
                    found = found.cast(pl.Int32).fill_null(len(values) - 1)
                return cls(values, found.to_numpy())
            column = column.to_list()
        places: dict[Any, int] = defaultdict(count().__next__)
        try:
            codes: NDArray[np.integer] = np.frombuffer(bytes(map(places.__getitem__, column)), np.uint8)
        except ValueError:  # more than 256 values
            codes = np.fromiter(map(places.__getitem__, column), np.int32, len(column))
        return cls(list(places), codes)

    def where(self, test: Callable[[Any], bool]) -> Mask:
        return np.fromiter(map(test, self.values), np.bool_, len(self.values)).take(self.codes)

    def among(self, *words: str | None) -> Mask:
        return self.where(words.__contains__)

    def missing(self) -> Mask:
        return self.among(None)

    def unless(self, rows: Mask, other: "Words | None" = None) -> "Words":
        """These words, but the other's, or none, in the given rows."""
        values, codes = (other.values, other.codes.astype(np.int32)) if other else ([None], np.int32(0))
        return Words([*self.values, *values], np.where(rows, codes + len(self.values), self.codes))

    def otherwise(self, other: "Words") -> "Words":
        return self.unless(self.missing(), other)

    def to_list(self) -> list[Any]:
        return list(map(self.values.__getitem__, self.codes.tolist()))

    def to_series(self) -> pl.Series:
        if len(self.codes) < FEW_ROWS:
            return pl.Series(self.to_list(), dtype=pl.String)
        return pl.Series(self.values, dtype=pl.String)[self.codes.astype(np.uint32)]


class TextColumn:
    """Collects text a part at a time: as Words while it has few distinct values, and else as a Series."""

    def __init__(self) -> None:
        self._places: dict[str | None, int] = defaultdict(count().__next__)
        self._codes = bytearray()
        self._texts: list[Any] | None = None

    def extend(self, texts: list[Any]) -> None:
        if self._texts is None:
            try:
                self._codes += bytearray(map(self._places.__getitem__, texts))
                return
            except ValueError:  # more than 256 values
                self._texts = self._words().to_list()
        self._texts += texts

    def whole(self) -> Words | pl.Series:
        return self._words() if self._texts is None else pl.Series(self._texts, dtype=pl.String)

    def _words(self) -> Words:
        return Words(list(self._places), np.frombuffer(self._codes, np.uint8))
