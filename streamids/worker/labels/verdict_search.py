"""Finds the verdict that a flow was given, without reading the whole topic.

One input partition's verdicts are in order within one partition of the topic, among those of
others. So each window that is read narrows the range, as in a binary search.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import orjson

from streamids.kafka.batches import Partition
from streamids.pipeline.labelled_examples import GivenVerdict
from streamids.pipeline.verdicts import Position

WINDOW = 512
# Offsets that one search may read.
BUDGET = 200_000

Read = Callable[[int, int], Sequence[tuple[int, bytes]]]


class GaveUpError(Exception):
    """The input partition's verdicts are too sparse among the others to be found within the budget."""


class VerdictSearch:
    def __init__(self, source: Partition, read: Read, first: int, end: int) -> None:
        """`read(start, stop)` gives the offsets and values of the messages in that range."""
        self._source, self._read, self._first, self._end = source, read, first, end
        # (a flow's Position.order, its verdict's offset), for the first and last of each window read.
        self._anchors: list[tuple[int | Fraction, int]] = []
        self._window: dict[int | Fraction, dict[str, Any]] = {}

    def find(self, flow: int | Fraction, guess: Callable[[], int]) -> GivenVerdict | None:
        """None if the topic holds none. `guess` gives a place to look first, and is seldom called."""
        low, high, spent, width, step = self._first, self._end, 0, WINDOW, 0
        while flow not in self._window:
            place = bisect_left(self._anchors, (flow, -1))
            below, above = self._anchors[max(place - 1, 0) : place], self._anchors[place : place + 1]
            low = max([low, *(offset + 1 for _, offset in below)])
            high = min([high, *(offset + (seen == flow) for seen, offset in above)])
            if low >= high:
                return None
            if step == 0 and not self._anchors:
                middle = guess() + width // 2
            elif step % 2 == 0 and below and above:
                share = (flow - below[0][0]) / (above[0][0] - below[0][0])
                middle = low + int(share * (high - low))
            elif step == 0 and below:
                middle = low + int(flow - below[0][0])
            else:
                middle = (low + high) // 2
            start = max(low, min(middle - width // 2, high - width))
            stop = min(high, start + width)
            if (spent := spent + stop - start) > BUDGET:
                raise GaveUpError
            self._load(start, stop)
            # Whatever else the window holds, the verdict is not in it.
            if start == low and not any(seen > flow for seen in self._window):
                low = stop
            elif stop == high and not any(seen < flow for seen in self._window):
                high = start
            width, step = width if self._window else 2 * width, step + 1
            if self._window and flow not in self._window and min(self._window) < flow < max(self._window):
                return None
        found = self._window[flow]
        return {"score": found["score"], "anomaly": found["anomaly"], "warming_up": found["warming_up"]}

    def _load(self, start: int, stop: int) -> None:
        self._window, places = {}, []
        for offset, value in self._read(start, stop):
            with suppress(ValueError, TypeError, KeyError):  # anyone may have written to the topic
                verdict = orjson.loads(value)
                if (verdict["topic"], verdict["partition"]) == self._source and verdict.keys() >= _NEEDED:
                    position = Position.parse(verdict.get("id", ""))
                    places.append((position.order if position else int(verdict["offset"]), offset))
                    self._window[places[-1][0]] = verdict
        for anchor in {*places[:1], *places[-1:]}:
            insort(self._anchors, anchor)


_NEEDED = GivenVerdict.__required_keys__
