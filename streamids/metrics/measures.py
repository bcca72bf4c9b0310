"""Measures of quality from counts and scores. What is undefined is NaN."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def ratio(part: Any, whole: Any) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)


def confusion_measures(tp: Any, fp: Any, tn: Any, fn: Any) -> dict[str, Floats]:
    """
    >>> float(confusion_measures(tp=3, fp=1, tn=5, fn=1)["f1"])
    0.75
    """
    tp, fp, tn, fn = (np.asarray(count, np.float64) for count in (tp, fp, tn, fn))
    return {
        "accuracy": ratio(tp + tn, tp + fp + tn + fn),
        "precision": ratio(tp, tp + fp),
        "recall": ratio(tp, tp + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "false_positive_rate": ratio(fp, fp + tn),
        "kappa": ratio(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)),
    }


def exact_auc(scores: NDArray[np.float32], benign: NDArray[np.bool_], attack: NDArray[np.bool_]) -> Floats:
    """ROC-AUC along the last axis, for scores that are not negative. Ties count a half."""
    # Such floats sort as their bits do, which leaves the lowest bit to say which class is first
    # among equals. One sort each way counts the ties as wins and then as losses.
    keys = np.where(benign | attack, scores.view(np.uint32) << 1, np.uint32(2**32 - 2))
    benigns, attacks = benign.sum(axis=-1), attack.sum(axis=-1)
    ranks = np.arange(scores.shape[-1], dtype=np.float64)
    attack_wins = (np.sort(keys | attack) & 1) @ ranks - attacks * (attacks - 1) / 2
    benign_wins = (np.sort(keys | benign) & 1) @ ranks - benigns * (benigns - 1) / 2
    return 0.5 + ratio(attack_wins - benign_wins, 2.0 * benigns * attacks)


def binned_auc(benign: Floats, attack: Floats) -> Floats:
    """ROC-AUC from histograms along the last axis. Scores in one bin count as ties."""
    up_to = benign.cumsum(axis=-1)
    wins = np.vecdot(attack, up_to) - np.vecdot(attack, benign) / 2
    return ratio(wins, up_to[..., -1] * attack.sum(axis=-1))
