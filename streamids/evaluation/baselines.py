"""What can be scored without looking at a record. Both guesses use every label of earlier chunks."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.detectors.contract import CHUNK
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN
from streamids.metrics.measures import confusion_measures

NAMES = ("majority-class", "last-label")


def outcome_counts(label: NDArray[np.int8], flagged: NDArray[Any]) -> NDArray[np.int64]:
    """tn, fp, fn and tp, for rows whose label is known."""
    return np.bincount(2 * (label + 1) + flagged, minlength=6)[2:]


class Baselines:
    def __init__(self) -> None:
        self._open_chunk = np.empty(0, np.int8)
        self._attack_lead, self._last = 0, UNKNOWN
        self._counts = np.zeros((len(NAMES), 4), np.int64)

    def guess(self, label: NDArray[np.int8]) -> NDArray[np.int8]:
        """Take the next labels. Return a row of guesses per baseline; UNKNOWN before the first label."""
        carried = len(self._open_chunk)
        labels = np.concatenate([self._open_chunk, label])
        whole = len(labels) - len(labels) % CHUNK
        chunks = labels[:whole].reshape(-1, CHUNK)
        lead = np.cumsum(
            [self._attack_lead, *((chunks == ATTACK).sum(axis=1) - (chunks == BENIGN).sum(axis=1))]
        )
        history = np.append(np.int8(self._last), labels[:whole])
        latest = np.maximum.accumulate(np.where(history != UNKNOWN, np.arange(whole + 1), 0))
        last = history[latest[::CHUNK]]
        majority = np.where(last == UNKNOWN, UNKNOWN, lead > 0)
        guesses = np.repeat(np.array([majority, last], np.int8), CHUNK, axis=1)[:, carried : len(labels)]
        self._open_chunk, self._attack_lead, self._last = labels[whole:], int(lead[-1]), int(last[-1])
        for counts, guess in zip(self._counts, guesses, strict=True):
            counts += outcome_counts(np.where(guess == UNKNOWN, UNKNOWN, label), guess == ATTACK)
        return guesses

    def results(self) -> dict[str, dict[str, float | None]]:
        return {
            name: {
                measure: None if math.isnan(value) else float(value)
                for measure, value in confusion_measures(tp, fp, tn, fn).items()
            }
            for name, (tn, fp, fn, tp) in zip(NAMES, self._counts, strict=True)
        }
