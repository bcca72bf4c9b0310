"""`birch-svm`: a tree per class, an SVM per attack family, and an attack wherever any says so.

Until it has seen a labelled attack it judges as `birch-ocsvm` does.

Known weakness: it learns only from labelled records, and an attack that resembles no family passes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.detectors.birch.families import FAMILIES
from streamids.detectors.birch.forest import FIRST_CLASS, NO_TREE, NORMAL
from streamids.detectors.birch.hybrid import Hybrid, HybridState
from streamids.detectors.contract import FREE_LABELS
from streamids.features.space import Rows
from streamids.formats.records import ATTACK, BENIGN


class BirchSvm(Hybrid):
    families = FAMILIES

    def trees_for(self, rows: Rows, flagged: NDArray[np.bool_] | bool) -> NDArray[np.int8]:
        labelled = [rows.label == BENIGN, rows.label == ATTACK]
        return np.select(labelled, [NORMAL, FIRST_CLASS + rows.attack_class], NO_TREE).astype(np.int8)

    def status(self, state: HybridState) -> dict[str, Any]:
        status = super().status(state)
        return status | {"needs_labels": bool(state.seen >= FREE_LABELS) and status["warm_up"] < 1}
