"""`birch-ocsvm`: one tree of normal traffic, and a one-class SVM around its centres.

It needs no labels: it learns what it does not flag. A label, where there is one, decides instead.

Known weakness: it takes its first 200 records on trust, and without labels it goes on flagging a
new kind of ordinary traffic.
"""

import numpy as np
from numpy.typing import NDArray

from streamids.detectors.birch.forest import NO_TREE, NORMAL
from streamids.detectors.birch.hybrid import Hybrid
from streamids.features.space import Rows
from streamids.formats.records import BENIGN, UNKNOWN


class BirchOneClass(Hybrid):
    def trees_for(self, rows: Rows, flagged: NDArray[np.bool_] | bool) -> NDArray[np.int8]:
        normal = np.where(rows.label == UNKNOWN, np.logical_not(flagged), rows.label == BENIGN)
        return np.where(normal, NORMAL, NO_TREE).astype(np.int8)
