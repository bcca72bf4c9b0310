"""One of scikit-learn's BIRCH trees, kept as arrays between uses.

scikit-learn can store a tree only by pickle, and cannot insert weighted clusters, so this file uses its
private nodes. The `birch` extra therefore allows only the minor release that it is tested with.
"""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamids.detectors.birch.geometry import Floats
from streamids.extras import needs_extra

with needs_extra("birch"):
    from sklearn.cluster import Birch
    from sklearn.cluster._birch import _CFNode, _CFSubcluster, _split_node


class Clusters(NamedTuple):
    """The entries of a tree's leaves, in order. The nodes above are sums of them."""

    centre: NDArray[Any]
    records: NDArray[np.int64]
    spread: Floats
    """Mean squared distance of the records from their centre."""
    leaf: NDArray[np.int32]

    @classmethod
    def blank(cls, size: int, width: int) -> Self:
        centres = np.zeros((size, width), np.float32)
        return cls(centres, np.zeros(size, np.int64), np.zeros(size), np.zeros(size, np.int32))

    def take(self, which: NDArray[np.bool_]) -> "Clusters":
        return Clusters._make(column[which] for column in self)


class Tree:
    def __init__(self, clusters: Clusters, radius: float, branching: int) -> None:
        self._birch = Birch(
            threshold=radius, branching_factor=branching, n_clusters=None, compute_labels=False
        )
        self._width = clusters.centre.shape[1]
        entries = _entries(clusters)
        edges = [0, *np.flatnonzero(np.diff(clusters.leaf)) + 1, len(entries)]
        # A tree stored under a larger branching factor has leaves that no longer fit.
        level = [
            self._node(group, is_leaf=True)
            for start, stop in pairwise(edges)
            for group in _groups(entries[start:stop], branching)
        ]
        self._birch.dummy_leaf_ = self._node([], is_leaf=True)
        for before, after in pairwise([self._birch.dummy_leaf_, *level]):
            before.next_leaf_, after.prev_leaf_ = after, before
        while len(level) > 1:
            level = [self._node(group) for group in _groups([_summary(node) for node in level], branching)]
        self._birch.root_ = level[0]

    def add_points(self, points: Floats) -> Self:
        self._birch.partial_fit(points)
        return self

    def add_clusters(self, clusters: Clusters) -> Self:
        """BIRCH's rebuild: clusters merge, with their weights, where this tree's radius allows."""
        birch = self._birch
        for entry in _entries(clusters):
            if birch.root_.insert_cf_subcluster(entry):
                birch.root_ = self._node(_split_node(birch.root_, birch.threshold, birch.branching_factor))
        return self

    def clusters(self) -> Clusters:
        leaves = [leaf.subclusters_ for leaf in self._birch._get_leaves()]
        entries = [entry for leaf in leaves for entry in leaf]
        records = np.array([entry.n_samples_ for entry in entries], np.int64)
        return Clusters(
            np.array([entry.centroid_ for entry in entries]),
            records,
            np.maximum([entry.squared_sum_ / entry.n_samples_ - entry.sq_norm_ for entry in entries], 0),
            np.repeat(np.arange(len(leaves), dtype=np.int32), [len(leaf) for leaf in leaves]),
        )

    def _node(self, entries: Any, is_leaf: bool = False) -> Any:
        node = _CFNode(
            threshold=self._birch.threshold,
            branching_factor=self._birch.branching_factor,
            is_leaf=is_leaf,
            n_features=self._width,
            dtype=np.float64,
        )
        for entry in entries:
            node.append_subcluster(entry)
        return node


def _groups(entries: list[Any], most: int) -> list[list[Any]]:
    return [entries[start : start + most] for start in range(0, max(len(entries), 1), most)]


def _entries(clusters: Clusters) -> list[Any]:
    entries = []
    for centre, records, spread in zip(
        clusters.centre.astype(np.float64), clusters.records.tolist(), clusters.spread.tolist(), strict=True
    ):
        entry = _CFSubcluster(linear_sum=centre)
        entry.n_samples_, entry.linear_sum_ = records, centre * records
        entry.squared_sum_ = records * (entry.sq_norm_ + spread)
        entries.append(entry)
    return entries


def _summary(node: Any) -> Any:
    summary = _CFSubcluster()
    summary.child_ = node
    for entry in node.subclusters_:
        summary.update(entry)
    return summary
