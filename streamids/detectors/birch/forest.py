"""A BIRCH tree per class, all within one bound on the number of clusters."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamids.detectors.birch.geometry import Floats, Range
from streamids.detectors.birch.settings import BirchSettings
from streamids.detectors.birch.tree import Clusters, Tree
from streamids.features.space import CLASS_SLOTS, FeatureSpace

# The tree of an attack class is FIRST_CLASS + its code, so NO_CLASS has one too.
NO_TREE, NORMAL, FIRST_CLASS = -1, 0, 2
TREES = FIRST_CLASS + CLASS_SLOTS
_COARSENING = 1.1


class Forest(NamedTuple):
    clusters: Clusters
    """Their centres are positions."""
    tree: NDArray[np.int8]
    """Per cluster; NO_TREE where there is none."""
    coarseness: Floats
    """Per tree, the factor by which its radius has had to grow."""
    range: Range

    @classmethod
    def empty(cls, space: FeatureSpace, options: BirchSettings) -> Self:
        size = options.birch_centres
        trees = np.full(size, NO_TREE, np.int8)
        return cls(Clusters.blank(size, space.width), trees, np.ones(TREES), Range.empty(space))

    def grown(self, positions: Floats, tree: NDArray[np.int8], options: BirchSettings) -> "Forest":
        """Take each position into its tree. Past the bound, the largest tree is rebuilt coarser."""
        scale, coarseness = self.range.widened(positions), self.coarseness.copy()
        size, width = self.clusters.centre.shape
        stored = self.clusters._replace(centre=scale.points(self.clusters.centre))
        trees = {number: stored.take(self.tree == number) for number in _numbers(np.append(self.tree, tree))}

        def planted(number: int, clusters: Clusters) -> Tree:
            return Tree(clusters, options.birch_threshold * coarseness[number], options.birch_branching)

        for number in _numbers(tree):
            points = scale.points(positions[tree == number])
            trees[number] = planted(number, trees[number]).add_points(points).clusters()
        while sum(len(clusters.records) for clusters in trees.values()) > size:
            largest = max(trees, key=lambda number: len(trees[number].records))
            coarseness[largest] *= _COARSENING
            trees[largest] = (
                planted(largest, Clusters.blank(0, width)).add_clusters(trees[largest]).clusters()
            )

        packed, owners, start = Clusters.blank(size, width), np.full(size, NO_TREE, np.int8), 0
        for number, clusters in trees.items():
            place = slice(start, start := start + len(clusters.records))
            owners[place] = number
            columns: Any = zip(packed, (scale.positions(clusters.centre), *clusters[1:]), strict=True)
            for kept, column in columns:
                kept[place] = column
        return Forest(packed, owners, coarseness, scale)


def _numbers(tree: NDArray[np.int8]) -> list[int]:
    return np.unique(tree[tree != NO_TREE]).tolist()
