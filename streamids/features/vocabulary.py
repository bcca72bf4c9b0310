"""Names to small numbers, learnt in order of first appearance."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats.words import Words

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

    def encode(self, column: pl.Series | Words) -> NDArray[np.int32]:
        names, places = column if isinstance(column, Words) else Words.of(column)
        present = np.flatnonzero(np.bincount(places))
        if not {names[place] for place in present.tolist()}.issubset(self.names):
            present = present[np.unique(places, return_index=True)[1].argsort()]
        table = np.zeros(len(names), np.int32)
        table[present] = [self.code(names[place]) for place in present.tolist()]
        return table.take(places)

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
