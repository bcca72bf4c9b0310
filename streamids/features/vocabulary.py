"""Names to small numbers, learnt in order of first appearance."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Only this much of a name tells it apart, which bounds the size of a snapshot.
NAME_LENGTH = 128
OTHER = "(other)"


class Vocabulary:
    """Once all slots but one are taken, further names share the last.

    A name's code depends only on the names before it, so it does not matter how batches fall.
    """

    def __init__(self, slots: int, names: list[str | None] | None = None) -> None:
        self.slots = slots
        self.names = names or []

    def encode(self, column: pl.Series) -> NDArray[np.int32]:
        if isinstance(column.dtype, pl.Enum):
            return self._encode_enum(column)
        column = column.cast(pl.String)
        names = column.unique(maintain_order=True)
        codes = [self.code(name) for name in names.to_list()]
        if len(codes) <= 1:
            return np.full(len(column), codes[0] if codes else 0, np.int32)
        return column.replace_strict(names, codes, return_dtype=pl.Int32).to_numpy()

    def code(self, name: str | None) -> int:
        name = name and name[:NAME_LENGTH]
        if name in self.names:
            return self.names.index(name)
        if len(self.names) == self.slots - 1:
            return self.slots - 1
        self.names.append(name)
        return len(self.names) - 1

    def name(self, code: int) -> str | None:
        return self.names[code] if code < len(self.names) else OTHER

    def _encode_enum(self, column: pl.Series) -> NDArray[np.int32]:
        assert isinstance(column.dtype, pl.Enum)
        names = [*column.dtype.categories.to_list(), None]
        physical = column.to_physical().cast(pl.Int32).fill_null(len(names) - 1)
        table = np.zeros(len(names), np.int32)
        for value in physical.unique(maintain_order=True).to_list():
            table[value] = self.code(names[value])
        return table[physical.to_numpy()]
