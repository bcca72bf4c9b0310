"""The matrix that detectors see."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats.words import Words

# Attack classes that a model can tell apart. Later ones share the last slot.
CLASS_SLOTS = 48
NO_CLASS = -1
HOSTS = ("client_hash", "server_hash")


@dataclass(frozen=True)
class FeatureSpace:
    """Names and sizes of a layout's features. It fixes every array shape of a model."""

    layout: str
    numeric: tuple[str, ...]
    categorical: tuple[str, ...]
    slots: tuple[int, ...]
    optional: tuple[str, ...] = ()
    """The categorical features whose code 0 means that the sensor did not give them."""
    logged: bool = False
    """The numeric features are on a log scale already."""
    indicators: tuple[tuple[int, float], ...] = ()
    """Places of numeric features that are signs of an attack, each with the level above which it counts."""

    @property
    def width(self) -> int:
        """Columns once the categories are one-hot."""
        return len(self.numeric) + sum(self.slots)


class Features(NamedTuple):
    """Records on their way to `Rows`: a model's vocabulary has yet to number the categories."""

    numeric: NDArray[np.float32]
    categories: list[Words]
    hosts: NDArray[np.int32]
    for_alerts: list[pl.Series]
    """Of flows: `direction`, `failed` and `reply`."""


class Rows(NamedTuple):
    numeric: NDArray[np.float32]
    """[rows, numeric features], unscaled. NaN means not known; all else is within +-1e15."""
    codes: NDArray[np.int32]
    """[rows, categorical features], each below its feature's number of slots."""
    label: NDArray[np.int8]
    attack_class: NDArray[np.int32]
    """Below CLASS_SLOTS, or NO_CLASS."""
    hosts: NDArray[np.int32]
    """[rows, HOSTS], hashed; 0 if not known. They scope an analyst's label, and are never a feature."""

    @classmethod
    def blank(cls, space: FeatureSpace, size: int = 0) -> Self:
        return cls(
            np.zeros((size, len(space.numeric)), np.float32),
            np.zeros((size, len(space.categorical)), np.int32),
            np.full(size, -1, np.int8),
            np.full(size, NO_CLASS, np.int32),
            np.zeros((size, len(HOSTS)), np.int32),
        )

    @property
    def size(self) -> int:
        return len(self.label)

    def take(self, which: slice | NDArray[np.integer] | NDArray[np.bool_]) -> Self:
        columns: Iterable[Any] = self
        return type(self)(*(column[which] for column in columns))

    def followed_by(self, later: Self) -> Self:
        if not self.size:
            return later
        pairs: Iterable[Any] = zip(self, later, strict=True)
        return type(self)(*map(np.concatenate, pairs))
