"""Splits a batch's anomalous flows into a bounded number of cells, each bound for one alert.

A cell is one conversation where possible. Conversations are pooled by target or by source where
there are many, and what is still over the limit is pooled whole.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.alerts.assessment import CROWD, FLOOD_PER_MINUTE, LARGE_UPLOAD
from streamids.alerts.clock import DAY

Keys = NDArray[np.uint64]

# Each of the two rounds of pooling spares this many cells.
SPARED = 64
_STANDS_ALONE = 4


@dataclass(frozen=True)
class Anomalies:
    """A batch's anomalous flows."""

    flows: pl.DataFrame
    rows: NDArray[np.intp]
    """Their places in the batch."""
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    clock: NDArray[np.float64]
    timed: bool
    strength: NDArray[np.float64]
    hashes: dict[str, Keys]


def mix(*columns: NDArray[np.generic] | int) -> Keys:
    """A hash of each row, from columns of whole numbers."""
    state = np.ones(1, np.uint64)
    for column in columns:
        state = (state + np.asarray(column).astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
        state *= np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(32)
    return state


def assign_cells(anomalies: Anomalies) -> NDArray[np.intp]:
    """Each flow's cell, numbered in order of first appearance."""
    flows, hashes = anomalies.flows, anomalies.hashes
    weight = 1 + anomalies.strength + flows["src_bytes"].fill_null(0).to_numpy() / LARGE_UPLOAD * 100
    if flows["src_ip"].null_count() == flows["dst_ip"].null_count() == flows.height:
        keys = mix(hashes["likely_class"], hashes["family"])
        keys = _pool_lightest(keys, hashes["likely_class"], weight)
    else:
        keys = _by_endpoints(anomalies, weight)
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[cell]


def _by_endpoints(anomalies: Anomalies, weight: NDArray[np.float64]) -> Keys:
    flows, hashes = anomalies.flows, anomalies.hashes
    source, target, channel = hashes["src_ip"], hashes["dst_ip"], hashes["channel"]
    unanswered = flows["unanswered"].to_numpy()
    inbound = flows["direction"].eq_missing("inbound").to_numpy()
    kind = mix(hashes["direction"], unanswered, anomalies.ends // DAY * anomalies.timed)
    by_source, by_target = mix(1, kind, source), mix(2, kind, target, channel * ~unanswered)

    keys = conversation = mix(kind, source, target, channel)
    if flows.height >= CROWD:
        large = flows["src_bytes"].fill_null(0).to_numpy() >= LARGE_UPLOAD / 10
        light = (_size(conversation) < _STANDS_ALONE) & ~large
        keys = np.where(light & (_variety(by_target, source) >= CROWD), by_target, keys)
        keys = np.where(light & (_variety(by_source, keys) >= CROWD), by_source, keys)
    keys = np.where(inbound, by_target, keys)
    if flows.height >= FLOOD_PER_MINUTE and anomalies.timed:
        burst = mix(target, anomalies.ends // 60)
        flooded = (_size(burst) >= FLOOD_PER_MINUTE) & (_variety(burst, source) >= CROWD)
        keys = np.where(np.isin(target, target[flooded]), mix(3, target), keys)

    keys = _pool_lightest(keys, np.where(inbound, by_target, by_source), weight)
    return _pool_lightest(keys, mix(4, hashes["direction"], unanswered), weight, 2 * SPARED)


def _pool_lightest(keys: Keys, pooled: Keys, weight: NDArray[np.float64], spared: int = SPARED) -> Keys:
    if len(keys) <= spared:
        return keys
    _, cell = np.unique(keys, return_inverse=True)
    rank = np.argsort(np.argsort(-np.bincount(cell, weight), kind="stable"))
    return np.where(rank[cell] < spared, keys, pooled)


def _size(keys: Keys) -> NDArray[np.intp]:
    """For each row, the rows that share its key."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[group]


def _variety(keys: Keys, values: Keys) -> NDArray[np.intp]:
    """For each row, the distinct values among the rows that share its key."""
    _, group = np.unique(keys, return_inverse=True)
    _, firsts = np.unique(mix(keys, values), return_index=True)
    return np.bincount(group[firsts])[group]
