"""Which recent records may be learnt as normal: ordinary change, and no attack.

Three things tell them apart. Change is mild, or it comes gradually; many hosts share it; and it
does not arrive together with plain anomalies.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamids.detectors.adaptive.sample import Recent
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

# Records with a surprise from 1 up to this are mildly unusual. Beyond it only a label gets one learnt.
MILD = 1.5
MANY_CLIENTS = 5
# A rise in the mean error by this factor, from one review to the next, is abrupt.
ABRUPT = 1.3
# An abrupt change is accepted at this rate per record, while few records look like an attack.
PATIENCE = 1e-5
FEW = 0.02


class Ruling(NamedTuple):
    admitted: NDArray[np.bool_]
    level: float
    """The mean error of all but plain anomalies, as a multiple of the usual one."""
    accepted_level: float
    held: bool
    """Learning waits, because traffic has changed abruptly."""


def rule(recent: Recent, usual_error: float, accepted_level: float, records: int, *, young: bool) -> Ruling:
    """A young model has seen too little to call any change abrupt."""
    unlabelled, vouched = recent.label == UNKNOWN, recent.label == BENIGN
    plain = unlabelled & (recent.surprise >= MILD)
    mild = unlabelled & (recent.surprise >= 1) & ~plain
    admitted = unlabelled & (recent.surprise < 1)

    # One record per client, so that no host can make its own traffic normal by repeating it.
    traced = np.flatnonzero(mild & (recent.client != 0))
    firsts = traced[np.unique(recent.client[traced], return_index=True)[1]]
    widespread = len(firsts) >= MANY_CLIENTS
    admitted[firsts] = widespread
    suspicious = plain.sum() + (0 if widespread else len(traced))

    judged = (recent.label != ATTACK) & ~plain
    level = float(recent.error[judged].mean() / usual_error) if judged.any() else accepted_level
    held = not young and level >= ABRUPT * accepted_level
    if not held:
        accepted_level = 1 if young else max(1, (accepted_level + level) / 2)
    elif suspicious < FEW * len(plain):
        accepted_level *= 1 + PATIENCE * records
    return Ruling(vouched | (admitted & (not held)), level, accepted_level, held)
