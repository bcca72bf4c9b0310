"""Splits a batch's anomalous flows into a bounded number of cells, each bound for one alert.

A cell is one conversation where possible. Conversations are pooled by target or by source where
there are many, and what is still over the limit is pooled whole.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.assessment import CROWD, FLOOD_PER_MINUTE, LARGE_UPLOAD
from streamids.alerts.clock import DAY
from streamids.alerts.flows import Attribute, Flows
from streamids.alerts.groups import Groups, Keys, Places, group, mix

# The first round of pooling spares this many cells, and the second twice as many.
SPARED = 64
_STANDS_ALONE = 4


@dataclass(frozen=True)
class Anomalies:
    """A batch's anomalous flows."""

    flows: Flows
    rows: Places
    """Their places in the batch."""
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    clock: NDArray[np.float64]
    timed: bool
    strength: NDArray[np.float64]


def assign_cells(anomalies: Anomalies) -> Groups:
    """Numbered in order of first appearance."""
    flows = anomalies.flows
    weight = 1 + anomalies.strength + np.fmax(flows.sent, 0) / LARGE_UPLOAD * 100
    if flows.addressed:
        keys = _by_endpoints(anomalies, weight)
    else:
        keys = mix(flows.likely_class.hashes, Attribute(flows.service_parts[:1], flows.size).hashes)
        keys = _pool_lightest(keys, flows.likely_class.hashes, weight, SPARED)
    cells = group(keys)
    order = np.argsort(cells.first)
    return Groups(np.argsort(order)[cells.of_row], cells.first[order], cells.sizes[order])


def _by_endpoints(anomalies: Anomalies, weight: NDArray[np.float64]) -> Keys:
    flows = anomalies.flows
    source, target, channel = flows.source.hashes, flows.target.hashes, flows.channel.hashes
    outcome = mix(flows.direction.hashes, flows.unanswered)
    kind = mix(outcome, (anomalies.ends / DAY).astype(np.int64) * anomalies.timed)
    by_source, by_target = mix(1, kind, source), mix(2, kind, target, channel * ~flows.unanswered)

    keys = mix(kind, source, target, channel)
    if flows.size >= CROWD and not flows.inbound.all():
        conversations = group(keys)
        light = (conversations.sizes[conversations.of_row] < _STANDS_ALONE) & ~(
            flows.sent > LARGE_UPLOAD / 10
        )
        keys = np.where(light & (_variety(by_target, source) >= CROWD), by_target, keys)
        keys = np.where(light & (_variety(by_source, keys) >= CROWD), by_source, keys)
    keys = np.where(flows.inbound, by_target, keys)
    if flows.size >= FLOOD_PER_MINUTE and anomalies.timed:
        keys = np.where(_flooded(anomalies), mix(3, target), keys)
    keys = _pool_lightest(keys, np.where(flows.inbound, by_target, by_source), weight, SPARED)
    return _pool_lightest(keys, outcome, weight, 2 * SPARED)


def _flooded(anomalies: Anomalies) -> NDArray[np.bool_]:
    """Flows within a minute of one in which many sources flooded their target."""
    target, minute = anomalies.flows.target.hashes, (anomalies.ends / 60).astype(np.int64)
    keys = mix(target, minute)
    bursts = group(keys)
    sources = _variety(keys, anomalies.flows.source.hashes)[bursts.first]
    floods = bursts.first[(bursts.sizes >= FLOOD_PER_MINUTE) & (sources >= CROWD)]
    around = [mix(target[floods], minute[floods] + step) for step in (-1, 0, 1)]
    return np.isin(keys[bursts.first], around)[bursts.of_row]


def _pool_lightest(keys: Keys, pooled: Keys, weight: NDArray[np.float64], spared: int) -> Keys:
    if len(keys) <= spared:
        return keys
    cell = group(keys).of_row
    rank = np.argsort(np.argsort(-np.bincount(cell, weight), kind="stable"))
    return np.where(rank[cell] < spared, keys, pooled)


def _variety(keys: Keys, values: Keys) -> Places:
    """For each row, the distinct values among the rows that share its key."""
    owner = group(keys).of_row
    return np.bincount(owner[group(mix(keys, values)).first], minlength=len(keys))[owner]
