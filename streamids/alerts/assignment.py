"""Splits a batch's anomalous flows by the key of the alert that each is bound for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.bursts import Bursts
from streamids.alerts.clock import DAY
from streamids.alerts.flows import Flows
from streamids.alerts.groups import Groups, Keys, Places, group, mix
from streamids.alerts.keys import ANSWERED, ANY, UNANSWERED, Key
from streamids.alerts.pools import FIELDS, POOLS

MOST_GROUPS = 1000
# Smaller pools are left to the alert stage, which sees their conversations in order.
_WORTH_POOLING = 32

Mask = NDArray[np.bool_]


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


class Assignment:
    """Each row's key, as a hash of each field and a mask of the rows for which that field is ANY."""

    def __init__(self, anomalies: Anomalies, bursts: Bursts) -> None:
        flows = self._flows = anomalies.flows
        self._timed, self._days = anomalies.timed, (anomalies.ends // DAY).astype(np.int64)
        self._addressed = addressed = flows.source.known | flows.target.known
        self._hashes = {
            "direction": flows.direction.hashes,
            "outcome": flows.unanswered.astype(np.uint64),
            "source": flows.source.hashes,
            "target": flows.target.hashes,
            "service": flows.category.hashes,
        }
        inbound = flows.inbound & addressed
        probes = inbound & flows.unanswered
        if probes.any():
            services = mix(flows.target.hashes[probes], flows.category.hashes[probes])
            probes[probes] = ~bursts.mark(services, anomalies.ends[probes])
        self._classed = ~addressed & flows.likely_class.known
        self._any = {
            "direction": np.zeros(flows.size, bool),
            "outcome": ~addressed | (inbound & ~probes),
            "source": inbound,
            "target": np.zeros(flows.size, bool),
            "service": probes | self._classed,
        }
        groups = group(self._keys())
        if len(groups.sizes) >= _WORTH_POOLING:
            self._pool(addressed & (probes | ~inbound))
            self._overflow(1 + anomalies.strength)
            groups = group(self._keys())
        order = np.argsort(groups.first)
        self.groups = Groups(np.argsort(order)[groups.of_row], groups.first[order], groups.sizes[order])
        """Numbered in order of first appearance."""

    def keys(self, site: str | None, layout: str) -> list[Key]:
        flows, rows = self._flows, self.groups.first
        values = {
            "direction": flows.direction.values(rows),
            "outcome": [UNANSWERED if each else ANSWERED for each in flows.unanswered[rows]],
            "source": flows.source.values(rows),
            "target": flows.target.values(rows),
            "service": flows.category.values(rows),
        }
        columns = [np.where(self._any[name][rows], ANY, np.array(values[name], object)) for name in values]
        classes = np.array(flows.likely_class.values(rows), object)
        classes[~self._classed[rows]] = None
        return [
            Key(site, layout, self._timed, *fields)
            for fields in zip(self._days[rows].tolist(), *columns, classes, strict=True)
        ]

    def _keys(self) -> Keys:
        fields = (hashes * ~self._any[name] for name, hashes in self._hashes.items())
        return mix(self._days, self._any["outcome"], self._flows.likely_class.hashes * self._classed, *fields)

    def _pool(self, free: Mask) -> None:
        distinct = {field: len(group(self._hashes[field]).sizes) for field in FIELDS}
        for pool in POOLS:
            # A field that takes just one value is ANY already.
            least = {field: max(count, _WORTH_POOLING) for field, count in pool.least.items() if count > 1}
            if any(distinct[field] < count for field, count in least.items()):
                continue
            fits = free & self._flows.go(pool.directions)
            if pool.outcome != ANY:
                fits &= self._flows.unanswered == (pool.outcome == UNANSWERED)
            rows = np.flatnonzero(fits)
            shared = [self._hashes[name][rows] for name in ("direction", *FIELDS) if name not in pool.least]
            family = mix(self._days[rows], *shared)
            enough = [_distinct(family, self._hashes[field][rows]) >= count for field, count in least.items()]
            pooled = rows[np.all(enough, axis=0)]
            free[pooled] = False
            for name in (*pool.least, *["outcome"] * (pool.outcome == ANY)):
                self._any[name][pooled] = True

    def _overflow(self, weight: NDArray[np.float64]) -> None:
        groups = group(self._keys())
        rank = np.argsort(np.argsort(-np.bincount(groups.of_row, weight), kind="stable"))
        lightest = rank[groups.of_row] >= MOST_GROUPS
        for mask in self._any.values():
            mask[lightest] = True
        self._classed &= ~lightest


def _distinct(keys: Keys, values: Keys) -> Places:
    """For each row, the distinct values among the rows that share its key."""
    owner = group(keys).of_row
    return np.bincount(owner[group(mix(keys, values)).first], minlength=len(keys))[owner]
