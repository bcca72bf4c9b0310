"""Grouping rows by hash. Polars costs more to start than these small jobs take in NumPy."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
Places = NDArray[np.intp]

_GOLDEN, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Groups(NamedTuple):
    """Numbered in the order of their keys."""

    of_row: Places
    first: Places
    sizes: Places


def mix(*columns: NDArray[np.generic] | int) -> Keys:
    """A hash of each row, from columns of whole numbers."""
    state = np.ones(1, np.uint64)
    for column in columns:
        state = (state + np.asarray(column).astype(np.uint64, copy=False)) * _GOLDEN
        state ^= state >> _HALF
    return state


def group(keys: Keys) -> Groups:
    """The row number takes the place of each key's lowest bits, so that one plain sort is enough."""
    bits = np.uint64(len(keys).bit_length())
    packed = np.sort(keys >> bits << bits | np.arange(len(keys), dtype=np.uint64))
    ordered = packed >> bits
    rows = (packed - (ordered << bits)).astype(np.intp)
    opens = np.ones(len(keys), bool)
    opens[1:] = ordered[1:] != ordered[:-1]
    numbers = opens.cumsum() - 1
    of_row = np.empty(len(keys), np.intp)
    of_row[rows] = numbers
    return Groups(of_row, rows[opens], np.bincount(numbers))


def pairs(owner: Places, values: NDArray[np.integer]) -> tuple[Places, Places]:
    """The first row and the number of rows of each distinct pair, in order of owner and then of value."""
    found = group(mix(owner, mix(values)))
    order = np.lexsort((values[found.first], owner[found.first]))
    return found.first[order], found.sizes[order]


def largest(values: NDArray[Any], groups: Groups) -> NDArray[Any]:
    result = values[groups.first]
    np.maximum.at(result, groups.of_row, values)
    return result


def rank_within(owner: Places) -> Places:
    """Each entry's place among those of its group, given the groups in order."""
    return np.arange(len(owner)) - np.searchsorted(owner, owner)


def slices(owner: Places, count: int) -> list[slice]:
    """Where each group's entries are, given the groups in order."""
    return [slice(*ends) for ends in pairwise(np.searchsorted(owner, np.arange(count + 1)).tolist())]
