"""From cells of flows to tallies, in columns."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.cells import Anomalies
from streamids.alerts.flows import Attribute
from streamids.alerts.groups import Groups, Places, mix, rank_within, slices, within_cells
from streamids.alerts.tally import HASH_RANGE, MOST_BYTES, SKETCH, TOP, Spread, Tally, Timeline, bucketed


def tally_cells(anomalies: Anomalies, cells: Groups, samples: list[list[dict[str, Any]]]) -> list[Tally]:
    flows, cell, count = anomalies.flows, cells.of_row, len(cells.sizes)

    def total(amounts: NDArray[np.float64]) -> list[int | None]:
        sums, known = np.bincount(cell, np.fmax(amounts, 0)), np.bincount(cell, ~np.isnan(amounts))
        return [
            min(int(amount), MOST_BYTES) if seen else None for amount, seen in zip(sums, known, strict=True)
        ]

    columns: dict[str, list[Any]] = {
        "flows": cells.sizes.tolist(),
        "unanswered": np.bincount(cell[flows.unanswered], minlength=count).tolist(),
        "replies": np.bincount(cell[flows.reply], minlength=count).tolist(),
        "src_bytes": total(flows.sent),
        "dst_bytes": total(flows.received),
        "first": (-largest(-anomalies.starts, cells)).tolist(),
        "last": largest(anomalies.ends, cells).tolist(),
        "strength": np.bincount(cell, anomalies.strength).tolist(),
        "max_score": [drawn[0]["score"] for drawn in samples],
        "sources": spreads(flows.source, cell, count),
        "destinations": spreads(flows.target, cell, count),
        "channels": spreads(flows.channel, cell, count),
        "classes": spreads(flows.likely_class, cell, count),
        "timeline": _timelines(anomalies, cell, count),
        "samples": samples,
    }
    return [cast(Tally, dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


def largest(values: NDArray[Any], cells: Groups) -> NDArray[Any]:
    result = values[cells.first]
    np.maximum.at(result, cells.of_row, values)
    return result


def spreads(attribute: Attribute, cell: Places, count: int, wanted: Any = True) -> list[Spread]:
    known = np.flatnonzero(attribute.known & wanted)
    if not len(known):
        return [Spread(top={}, sketch=[]) for _ in range(count)]
    hashes = attribute.hashes[known] % HASH_RANGE
    values = within_cells(cell[known], hashes)
    owner, sketches = cell[known[values.first]], hashes[values.first]
    leading = np.lexsort((-values.sizes, owner))[rank_within(owner) < TOP]
    names, flows = attribute.names(known[values.first[leading]]), values.sizes[leading].tolist()
    return [
        Spread(top=dict(zip(names[top], flows[top], strict=True)), sketch=sketches[each][:SKETCH].tolist())
        for top, each in zip(slices(owner[leading], count), slices(owner, count), strict=True)
    ]


def _timelines(anomalies: Anomalies, cell: Places, count: int) -> list[Timeline]:
    if not anomalies.timed:
        return [_timeline([], []) for _ in range(count)]
    minute = (anomalies.starts / 60).astype(np.int64)
    active = within_cells(cell, minute)
    hashes = (mix(minute[active.first], 0) % HASH_RANGE).tolist()
    counts = np.column_stack([minute[active.first], active.sizes]).tolist()
    return [_timeline(counts[each], hashes[each]) for each in slices(cell[active.first], count)]


def _timeline(by_minute: list[list[int]], hashes: list[int]) -> Timeline:
    counts, width = bucketed(by_minute, 1) if len(by_minute) > 1 else (by_minute, 1)
    return Timeline(
        width=width,
        counts=counts,
        recent=by_minute if len(by_minute) <= 2 else [by_minute[0], by_minute[-1]],
        peak=max((flows for _, flows in by_minute), default=0),
        sketch=sorted(hashes)[:SKETCH],
    )
