"""What is known of a set of anomalous flows, in bounded space. Two aggregates merge into one."""

from typing import Any, TypedDict

from streamids.alerts.distribution import Distribution, merged_distribution
from streamids.alerts.timeline import Timeline, merged_timeline

SAMPLES = 8
DRIVERS = 4
MOST_BYTES = 2**62


class Aggregate(TypedDict):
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
    sources: Distribution
    destinations: Distribution
    services: Distribution
    classes: Distribution
    timeline: Timeline
    samples: list[dict[str, Any]]


def merged(old: Aggregate, new: Aggregate) -> Aggregate:
    return Aggregate(
        flows=old["flows"] + new["flows"],
        unanswered=old["unanswered"] + new["unanswered"],
        replies=old["replies"] + new["replies"],
        src_bytes=_sum(old["src_bytes"], new["src_bytes"]),
        dst_bytes=_sum(old["dst_bytes"], new["dst_bytes"]),
        first=min(old["first"], new["first"]),
        last=max(old["last"], new["last"]),
        strength=old["strength"] + new["strength"],
        max_score=max(old["max_score"], new["max_score"]),
        sources=merged_distribution(old["sources"], new["sources"]),
        destinations=merged_distribution(old["destinations"], new["destinations"]),
        services=merged_distribution(old["services"], new["services"]),
        classes=merged_distribution(old["classes"], new["classes"]),
        timeline=merged_timeline(old["timeline"], new["timeline"]),
        samples=_thinned(old["samples"] + new["samples"]),
    )


def mostly_unanswered(flows: Aggregate) -> bool:
    return flows["unanswered"] * 2 > flows["flows"]


def _thinned(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The top score, then those that drew the lowest lots, which makes a fair sample."""
    by_lot = sorted(samples, key=lambda sample: sample["lot"])
    strongest = max(by_lot, key=lambda sample: sample["score"], default=None)
    return sorted(by_lot, key=lambda sample: sample is not strongest)[:SAMPLES]


def _sum(old: int | None, new: int | None) -> int | None:
    return None if old is None and new is None else min((old or 0) + (new or 0), MOST_BYTES)
