"""From cells of flows to tallies, in columns."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.alerts.cells import Anomalies, Keys, mix
from streamids.alerts.tally import HASH_RANGE, SKETCH, TOP, Spread, Tally, Timeline, bucketed

Cells = NDArray[np.intp]


def tally_cells(anomalies: Anomalies, cell: Cells) -> list[Tally]:
    """One tally per cell, still without samples."""
    flows = anomalies.flows
    order = np.argsort(cell, kind="stable")
    sizes = np.bincount(cell)
    starts = np.cumsum(sizes) - sizes

    def reduced(function: np.ufunc, values: NDArray[np.generic]) -> list[float]:
        return function.reduceat(values[order].astype(np.float64), starts).tolist()

    def total(name: str) -> list[int | None]:
        values = flows[name].cast(pl.Float64).to_numpy()
        sums = zip(reduced(np.add, np.nan_to_num(values)), reduced(np.add, ~np.isnan(values)), strict=True)
        return [int(min(max(amount, 0), 2**62)) if known else None for amount, known in sums]

    def spread(name: str) -> list[Spread]:
        return spreads(flows[name], anomalies.hashes[name], cell)

    columns = {
        "flows": sizes.tolist(),
        "unanswered": map(int, reduced(np.add, flows["unanswered"].to_numpy())),
        "src_bytes": total("src_bytes"),
        "dst_bytes": total("dst_bytes"),
        "first": reduced(np.minimum, anomalies.starts),
        "last": reduced(np.maximum, anomalies.ends),
        "strength": reduced(np.add, anomalies.strength),
        "max_score": reduced(np.maximum, flows["score"].to_numpy()),
        "sources": spread("src_ip"),
        "destinations": spread("dst_ip"),
        "channels": spread("channel"),
        "classes": spread("likely_class"),
        "timeline": _timelines(anomalies, cell),
        "samples": [[] for _ in sizes],
    }
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]  # type: ignore[misc]


def spreads(values: pl.Series, hashes: Keys, cell: Cells) -> list[Spread]:
    cells = int(cell.max()) + 1
    known = np.flatnonzero(values.is_not_null().to_numpy())
    pairs = cell[known] * HASH_RANGE + (hashes[known] % HASH_RANGE).astype(np.int64)
    pairs, firsts, counts = np.unique(pairs, return_index=True, return_counts=True)
    owner = pairs // HASH_RANGE
    by_count = np.lexsort((-counts, owner))
    leading = by_count[rank_within(owner) < TOP]
    names, flows = values.gather(known[firsts[leading]]).to_list(), counts[leading].tolist()
    sketches = pairs % HASH_RANGE
    return [
        Spread(top=dict(zip(names[top], flows[top], strict=True)), sketch=sketches[each][:SKETCH].tolist())
        for top, each in zip(_slices(owner[leading], cells), _slices(owner, cells), strict=True)
    ]


def rank_within(owner: Cells) -> NDArray[np.intp]:
    """Each entry's place among those of its cell, given the cells in order."""
    return np.arange(len(owner)) - np.searchsorted(owner, owner)


def _timelines(anomalies: Anomalies, cell: Cells) -> Iterator[Timeline]:
    timed = slice(None if anomalies.timed else 0)
    pairs = cell[timed] * HASH_RANGE + (anomalies.starts[timed] // 60).astype(np.int64)
    pairs, counts = np.unique(pairs, return_counts=True)
    minutes = pairs % HASH_RANGE
    hashes = (mix(minutes) % HASH_RANGE).tolist() if len(minutes) else []
    by_minute = np.stack([minutes, counts], axis=1).tolist()
    for each in _slices(pairs // HASH_RANGE, int(cell.max()) + 1):
        own = by_minute[each]
        buckets, width = bucketed(own, 1)
        yield Timeline(
            width=width,
            counts=buckets,
            recent=own if len(own) <= 2 else [own[0], own[-1]],
            peak=max((flows for _, flows in own), default=0),
            sketch=sorted(hashes[each])[:SKETCH],
        )


def _slices(owner: Cells, cells: int) -> Iterator[slice]:
    return (slice(*ends) for ends in pairwise(np.searchsorted(owner, np.arange(cells + 1)).tolist()))
