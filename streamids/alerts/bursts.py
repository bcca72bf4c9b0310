"""Tells a flood on one service from the steady probing that every public address gets."""

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.groups import Keys, group, mix, rank_within

_BURST_PER_MINUTE = 20
_MOST_COUNTS = 1024


class Bursts:
    """Counts flows by service and minute, across batches."""

    def __init__(self, state: list[list[int]] | None = None) -> None:
        self._counts = {pair[0]: pair[1] for pair in state or ()}

    def mark(self, services: Keys, ends: NDArray[np.float64]) -> NDArray[np.bool_]:
        """The flows that follow a burst's worth at their service, in that minute or the one before."""
        minute = (ends / 60).astype(np.int64)
        # Shifted to stay exact as JSON numbers.
        now, before = (mix(services, minute - back) >> np.uint64(11) for back in (0, 1))
        minutes = group(mix(now))
        names = now[minutes.first].tolist()
        earlier = np.array([self._counts.pop(name, 0) for name in names])
        totals = (earlier + minutes.sizes).tolist()
        self._counts |= {names[place]: totals[place] for place in np.argsort(totals, kind="stable")}
        previous = np.array([self._counts.get(name, 0) for name in before[minutes.first].tolist()])
        self._counts = dict(list(self._counts.items())[-_MOST_COUNTS:])

        order = np.argsort(minutes.of_row, kind="stable")
        rank = np.empty(len(order), np.intp)
        rank[order] = rank_within(minutes.of_row[order])
        return np.maximum(rank + earlier[minutes.of_row], previous[minutes.of_row]) >= _BURST_PER_MINUTE

    def dump(self) -> list[list[int]]:
        return [list(item) for item in self._counts.items()]
