"""Support vector machines fitted on cluster centres, and kept as their coefficients."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from streamids.detectors.birch.forest import FIRST_CLASS, NO_TREE, NORMAL, TREES
from streamids.detectors.birch.geometry import Floats
from streamids.detectors.birch.settings import BirchSettings
from streamids.extras import needs_extra
from streamids.features.space import NO_CLASS

with needs_extra("birch"):
    from sklearn.metrics.pairwise import euclidean_distances, pairwise_kernels
    from sklearn.svm import SVC, OneClassSVM

# A boundary around fewer records would flag nearly everything, and so never learn more.
_FEWEST_TO_ENCLOSE = 100
_KERNELS = ("rbf", "linear", "poly")
_POLYNOMIAL = {"degree": 3, "coef0": 1.0}


class Centres(NamedTuple):
    """What the machines are fitted on. Unused places belong to NO_TREE."""

    point: Floats
    tree: NDArray[np.int8]
    records: NDArray[np.int64]


class Machines(NamedTuple):
    """One per attack tree, against all the rest; or, with no attack tree, a one-class machine at NORMAL."""

    weight: NDArray[np.float32]
    """[TREES, centres]; zero but for support vectors."""
    offset: Floats
    """[TREES]: the intercept, or the one-class machine's limit."""
    kernel: Any
    gamma: Any

    @classmethod
    def empty(cls, centres: int) -> Self:
        return cls(np.zeros((TREES, centres), np.float32), np.zeros(TREES), np.int8(0), np.float64(0))

    @classmethod
    def fitted(cls, centres: Centres, radius: float, options: BirchSettings) -> Self:
        """`radius` is that of the normal tree. With too few normal records, nothing is fitted."""
        machines = cls.empty(len(centres.tree))
        used = np.flatnonzero(centres.tree != NO_TREE)
        points, tree, records = centres.point[used], centres.tree[used], centres.records[used]
        families = np.unique(tree[tree != NORMAL])
        if records[tree == NORMAL].sum() < (1 if families.size else _FEWEST_TO_ENCLOSE):
            return machines
        for family in families:
            svm = SVC(
                C=options.svm_c,
                kernel=options.svm_kernel,
                gamma=options.svm_gamma,
                **_POLYNOMIAL,
            ).fit(points, tree == family, _weights(tree == family, records, options))
            machines.weight[family, used[svm.support_]] = svm.dual_coef_[0]
            machines.offset[family] = svm.intercept_[0]
        gamma = options.svm_gamma if families.size else options.one_class_gamma
        if not families.size:
            svm = OneClassSVM(gamma=gamma, nu=options.one_class_nu).fit(
                points, sample_weight=records / records.mean()
            )
            total = svm.dual_coef_.sum()
            machines.weight[NORMAL, used[svm.support_]] = svm.dual_coef_[0] / total
            # The boundary runs through centres, whose own records lie up to a radius beyond them.
            machines.offset[NORMAL] = gamma * radius**2 - np.log(svm.offset_[0] / total)
        return machines._replace(kernel=np.int8(_KERNELS.index(options.svm_kernel)), gamma=np.float64(gamma))


def _weights(member: NDArray[np.bool_], records: NDArray[np.int64], options: BirchSettings) -> Floats:
    """Per centre, with a mean of 1."""
    weights = records**options.svm_size_power
    if options.svm_class_weight == "balanced":
        weights /= np.where(member, weights[member].sum(), weights[~member].sum())
    return weights / weights.mean()


class Vote:
    """Scores points so that 1 is the boundary, and names the family whose machine is the surest."""

    def __init__(self, machines: Machines, centres: Centres) -> None:
        self._kernel, self._gamma = _KERNELS[int(machines.kernel)], float(machines.gamma)
        self._trees = np.flatnonzero(machines.weight.any(axis=1))
        supporting = machines.weight[self._trees].any(axis=0)
        self._vectors = centres.point[supporting]
        self._weight = machines.weight[self._trees][:, supporting].astype(np.float64)
        self._offset = machines.offset[self._trees]

    @property
    def ready(self) -> bool:
        return bool(self._trees.size)

    def __call__(self, points: Floats) -> tuple[Floats, NDArray[np.int32]]:
        unnamed = np.full(len(points), NO_CLASS, np.int32)
        if not self.ready:
            return np.zeros(len(points)), unnamed
        if self._trees[0] == NORMAL:
            # The logarithm of the kernel sum keeps ranking points that are far from every centre.
            exponents = -self._gamma * euclidean_distances(points, self._vectors, squared=True)
            return np.abs(logsumexp(exponents, axis=1, b=self._weight)) / self._offset[0], unnamed
        kernel = pairwise_kernels(
            points, self._vectors, self._kernel, filter_params=True, gamma=self._gamma, **_POLYNOMIAL
        )
        decisions = kernel @ self._weight.T + self._offset
        family = (self._trees[decisions.argmax(axis=1)] - FIRST_CLASS).astype(np.int32)
        return np.logaddexp2(0, decisions.max(axis=1)), family
