"""What is known of a set of flows, in bounded space. Two tallies merge into one."""

from collections import Counter
from typing import Any, TypedDict

TOP = 12
SKETCH = 64
SAMPLES = 8
DRIVERS = 4
MOST_BYTES = 2**62
TIMELINE_BUCKETS = 60
HASH_RANGE = 2**32

_NEWCOMERS = 4
_RECENT_MINUTES = 4


class Spread(TypedDict):
    """The values that one attribute took."""

    top: dict[str, int]
    """The commonest, with lower bounds of their counts."""
    sketch: list[int]
    """The smallest hashes of all of them, from which their number follows."""


class Timeline(TypedDict):
    width: int
    """Minutes per bucket: a power of two."""
    counts: list[list[int]]
    """Pairs of first minute and flows, in order."""
    recent: list[list[int]]
    """The same for the last few single minutes, which the next batch may add to."""
    peak: int
    """Flows in the busiest minute."""
    sketch: list[int]
    """As in a Spread, for the minutes that had a flow."""


class Tally(TypedDict):
    flows: int
    unanswered: int
    replies: int
    """Records in which a one-way sensor gave the answering side."""
    src_bytes: int | None
    dst_bytes: int | None
    first: float
    last: float
    """Flow times; offsets where the layout has no times."""
    strength: float
    """The sum of log2(score / threshold)."""
    max_score: float
    sources: Spread
    destinations: Spread
    channels: Spread
    classes: Spread
    timeline: Timeline
    samples: list[dict[str, Any]]


def merged(old: Tally, new: Tally) -> Tally:
    return Tally(
        flows=old["flows"] + new["flows"],
        unanswered=old["unanswered"] + new["unanswered"],
        replies=old["replies"] + new["replies"],
        src_bytes=_sum(old["src_bytes"], new["src_bytes"]),
        dst_bytes=_sum(old["dst_bytes"], new["dst_bytes"]),
        first=min(old["first"], new["first"]),
        last=max(old["last"], new["last"]),
        strength=old["strength"] + new["strength"],
        max_score=max(old["max_score"], new["max_score"]),
        sources=merged_spread(old["sources"], new["sources"]),
        destinations=merged_spread(old["destinations"], new["destinations"]),
        channels=merged_spread(old["channels"], new["channels"]),
        classes=merged_spread(old["classes"], new["classes"]),
        timeline=_merged_timeline(old["timeline"], new["timeline"]),
        samples=_thinned(old["samples"] + new["samples"]),
    )


def merged_spread(old: Spread, new: Spread) -> Spread:
    counts = dict(old["top"])
    for value, count in new["top"].items():
        counts[value] = counts.pop(value, 0) + count
    if len(counts) > TOP + _NEWCOMERS:
        # Keeping the latest values lets one that comes a flow at a time climb to the top.
        kept = {*sorted(counts, key=counts.__getitem__)[-TOP:], *list(counts)[-_NEWCOMERS:]}
        counts = {value: count for value, count in counts.items() if value in kept}
    return Spread(top=counts, sketch=_merged_sketch(old["sketch"], new["sketch"]))


def distinct(sketch: list[int]) -> int:
    """Exact below SKETCH; above it, within about 13%."""
    if len(sketch) < SKETCH:
        return len(sketch)
    return max(SKETCH, round((SKETCH - 1) * HASH_RANGE / sketch[-1]))


def variety(spread: Spread) -> int:
    """The number of values. Hashes may change with an upgrade, so small numbers do not rest on them."""
    listed = len(spread["top"])
    return listed if listed < TOP else max(listed, distinct(spread["sketch"]))


def ranked(spread: Spread) -> list[tuple[str, int]]:
    return sorted(spread["top"].items(), key=lambda item: (-item[1], item[0]))


def only(spread: Spread) -> str | None:
    """The value, if every flow had the same."""
    return next(iter(spread["top"])) if len(spread["top"]) == 1 else None


def top_share(spread: Spread, flows: int) -> float:
    return max(spread["top"].values(), default=0) / flows


def mostly_unanswered(tally: Tally) -> bool:
    return tally["unanswered"] * 2 > tally["flows"]


def bucketed(counts: list[list[int]], width: int) -> tuple[list[list[int]], int]:
    """Counts by minute, in the narrowest buckets of at least `width` that fit a timeline."""
    while True:
        buckets: Counter[int] = Counter()
        for minute, flows in counts:
            buckets[minute - minute % width] += flows
        counts = [list(item) for item in sorted(buckets.items())]
        if len(counts) <= TIMELINE_BUCKETS:
            return counts, width
        width *= 2


def _merged_timeline(old: Timeline, new: Timeline) -> Timeline:
    counts, width = bucketed(old["counts"] + new["counts"], max(old["width"], new["width"]))
    recent = {pair[0]: pair[1] for pair in old["recent"]}
    for minute, flows in new["recent"]:
        recent[minute] = recent.pop(minute, 0) + flows
    fullest = max((flows // width for _, flows in counts), default=0)
    return Timeline(
        width=width,
        counts=counts,
        recent=[list(item) for item in recent.items()][-_RECENT_MINUTES:],
        peak=max(old["peak"], new["peak"], fullest, *recent.values()),
        sketch=_merged_sketch(old["sketch"], new["sketch"]),
    )


def _merged_sketch(old: list[int], new: list[int]) -> list[int]:
    return sorted({*old, *new})[:SKETCH]


def _thinned(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The top score, then those that drew the lowest lots, which makes a fair sample."""
    by_lot = sorted(samples, key=lambda sample: sample["lot"])
    strongest = max(by_lot, key=lambda sample: sample["score"])
    return [strongest, *(sample for sample in by_lot if sample is not strongest)][:SAMPLES]


def _sum(old: int | None, new: int | None) -> int | None:
    return None if old is None and new is None else min((old or 0) + (new or 0), MOST_BYTES)
