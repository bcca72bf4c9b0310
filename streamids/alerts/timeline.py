"""Flows over time, in bounded space. Two timelines merge into one."""

from operator import itemgetter
from typing import Any, TypedDict

_BUCKETS = 60
_RECENT_MINUTES = 4
_FLOWS = itemgetter(1)


class Timeline(TypedDict):
    width: int
    """Minutes per bucket: a power of two."""
    counts: list[list[int]]
    """Pairs of first minute and flows, in order."""
    recent: list[list[int]]
    """The same for the last few single minutes, which the next batch may add to."""
    peak: int
    """Flows in the busiest minute."""


def timeline(by_minute: list[list[int]]) -> Timeline:
    counts, width = _bucketed(by_minute, 1) if len(by_minute) > _BUCKETS else (by_minute, 1)
    return Timeline(
        width=width,
        counts=counts,
        recent=by_minute if len(by_minute) <= 2 else [by_minute[0], by_minute[-1]],
        peak=max(map(_FLOWS, by_minute), default=0),
    )


def merged_timeline(old: Timeline, new: Timeline) -> Timeline:
    counts, width = _bucketed(old["counts"] + new["counts"], max(old["width"], new["width"]))
    recent = {pair[0]: pair[1] for pair in old["recent"]}
    for minute, flows in new["recent"]:
        recent[minute] = recent.pop(minute, 0) + flows
    fullest = max(map(_FLOWS, counts), default=0) // width
    return Timeline(
        width=width,
        counts=counts,
        recent=[list(item) for item in recent.items()][-_RECENT_MINUTES:],
        peak=max(old["peak"], new["peak"], fullest, *recent.values()),
    )


def published_timeline(counted: Timeline) -> dict[str, Any]:
    buckets = [{"time": minute * 60, "flows": flows} for minute, flows in counted["counts"]]
    return {"seconds": counted["width"] * 60, "buckets": buckets}


def _bucketed(counts: list[list[int]], width: int) -> tuple[list[list[int]], int]:
    """Counts by minute, in the narrowest buckets of at least `width` that fit a timeline."""
    starts = {minute - minute % width for minute, _ in counts}
    while len(starts) > _BUCKETS:
        width *= 2
        starts = {start - start % width for start in starts}
    buckets = dict.fromkeys(sorted(starts), 0)
    for minute, flows in counts:
        buckets[minute - minute % width] += flows
    return list(map(list, buckets.items())), width
