"""From groups of flows to aggregates, in columns."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.aggregate import MOST_BYTES, Aggregate
from streamids.alerts.assignment import Anomalies
from streamids.alerts.distribution import distribution
from streamids.alerts.flows import Attribute
from streamids.alerts.groups import Groups, Places, largest, pairs, slices
from streamids.alerts.timeline import Timeline, timeline


def aggregates(anomalies: Anomalies, groups: Groups, samples: list[list[dict[str, Any]]]) -> list[Aggregate]:
    flows, owner, count = anomalies.flows, groups.of_row, len(groups.sizes)

    def total(amounts: NDArray[np.float64]) -> list[int | None]:
        sums, known = np.bincount(owner, np.fmax(amounts, 0)), np.bincount(owner, ~np.isnan(amounts))
        return [
            min(int(amount), MOST_BYTES) if seen else None
            for amount, seen in zip(sums.tolist(), known.tolist(), strict=True)
        ]

    attributes = {
        "sources": flows.source,
        "destinations": flows.target,
        "services": flows.service,
        "classes": flows.likely_class,
    }
    columns: dict[str, list[Any]] = {
        "flows": groups.sizes.tolist(),
        "unanswered": np.bincount(owner[flows.unanswered], minlength=count).tolist(),
        "replies": np.bincount(owner[flows.reply], minlength=count).tolist(),
        "src_bytes": total(flows.sent),
        "dst_bytes": total(flows.received),
        "first": (-largest(-anomalies.starts, groups)).tolist(),
        "last": largest(anomalies.ends, groups).tolist(),
        "strength": np.bincount(owner, anomalies.strength).tolist(),
        "max_score": [drawn[0]["score"] for drawn in samples],
        **{name: [*map(distribution, value_counts(each, owner, count))] for name, each in attributes.items()},
        "timeline": _timelines(anomalies, owner, count),
        "samples": samples,
    }
    rows = zip(*columns.values(), strict=True)
    return [cast(Aggregate, dict(zip(columns, row, strict=True))) for row in rows]


def value_counts(attribute: Attribute, owner: Places, count: int, wanted: Any = True) -> list[dict[str, int]]:
    """For each of `count` groups, the flows that had each value."""
    known = np.flatnonzero(attribute.known & wanted)
    if not len(known):
        return [{} for _ in range(count)]
    first, sizes = pairs(owner[known], attribute.hashes[known])
    names, flows = attribute.names(known[first]), sizes.tolist()
    return [dict(zip(names[each], flows[each], strict=True)) for each in slices(owner[known[first]], count)]


def _timelines(anomalies: Anomalies, owner: Places, count: int) -> list[Timeline]:
    if not anomalies.timed:
        return [timeline([]) for _ in range(count)]
    minute = (anomalies.starts / 60).astype(np.int64)
    first, sizes = pairs(owner, minute)
    counts = np.column_stack([minute[first], sizes]).tolist()
    return [timeline(counts[each]) for each in slices(owner[first], count)]
