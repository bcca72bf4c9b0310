"""Rolling and cumulative metrics of one stream's verdicts, at every 200th record.

Verdicts given during warm-up are counted, and left out of every measure.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from streamids.detectors.contract import Scores
from streamids.formats.records import UNKNOWN
from streamids.metrics.histogram import BINS, CENTRES, score_bins
from streamids.metrics.measures import binned_auc, confusion_measures, exact_auc, ratio

WINDOW = 200
ROLLING = 1000
QUANTILES = {"score_p50": 0.5, "score_p90": 0.9, "score_p99": 0.99}

# A verdict's outcome is 2 * (label + 1) + anomaly, or one of the last three.
_PASSED, _FLAGGED, _TN, _FP, _FN, _TP, _WARM, _WARM_LABELLED, _VOID = range(9)
_OUTCOMES = _VOID + 1
_HISTORY = ROLLING - WINDOW
# Bounds the histograms that one step holds.
_WINDOWS_AT_ONCE = 32

Report = dict[str, Any]


class _Verdicts(NamedTuple):
    offset: NDArray[np.int64]
    score: NDArray[np.float32]
    threshold: NDArray[np.float32]
    outcome: NDArray[np.int8]

    def cut(self, start: int, stop: int | None = None) -> "_Verdicts":
        columns: Iterable[Any] = self
        return type(self)(*(column[start:stop].copy() for column in columns))

    def followed_by(self, later: "_Verdicts") -> "_Verdicts":
        pairs: Iterable[Any] = zip(self, later, strict=True)
        return type(self)(*map(np.concatenate, pairs))


class _Totals(NamedTuple):
    """Over all closed windows."""

    counts: NDArray[np.float64]
    """One per outcome, then the sum of the windows' F1 and the number of windows that have one."""
    histogram: NDArray[np.float64]
    """[unlabelled, benign, attack] x BINS."""

    def add(self, windows: _Verdicts) -> None:
        # One window after another, so that the sum of F1 is the same however the batches fall.
        self.counts[:] = np.vstack([self.counts, _window_counts(windows.outcome)]).cumsum(axis=0)[-1]
        scored = windows.outcome < _WARM
        cells = (windows.outcome[scored] // 2).astype(np.intp) * BINS + score_bins(windows.score[scored])
        np.add.at(self.histogram.reshape(-1), cells, 1.0)


class _SparseTotals(NamedTuple):
    counts: NDArray[np.float64]
    cells: NDArray[np.intp]
    filled: NDArray[np.float64]

    def whole(self) -> _Totals:
        histogram = np.zeros((3, BINS))
        histogram.put(self.cells, self.filled)
        return _Totals(self.counts, histogram)


def _void(size: int) -> _Verdicts:
    scores = np.zeros(size, np.float32)
    return _Verdicts(np.full(size, -1, np.int64), scores, scores, np.full(size, _VOID, np.int8))


def _outcome(label: Any, anomaly: Any, warming_up: Any) -> NDArray[np.int8]:
    return np.where(warming_up, _WARM + (label != UNKNOWN), 2 * (label + 1) + anomaly).astype(np.int8)


class Prequential:
    def __init__(self) -> None:
        # The closed windows that the next rolling report covers, then the open window.
        self._recent = _void(_HISTORY)
        self._stored: _Totals | _SparseTotals = _Totals(np.zeros(_OUTCOMES + 2), np.zeros((3, BINS)))

    def update(self, offsets: NDArray[np.int64], scores: Scores, label: NDArray[np.int8]) -> list[Report]:
        """Take the next verdicts, and report on the windows that they close."""
        verdicts, closed = self._take(offsets, scores, label)
        reports = []
        for start in range(0, closed, _WINDOWS_AT_ONCE * WINDOW):
            some = verdicts.cut(start, min(start + _WINDOWS_AT_ONCE * WINDOW, closed) + _HISTORY)
            reports += _reports(self._totals, some)
            self._totals.add(some.cut(_HISTORY))
        return reports

    def count(self, offsets: NDArray[np.int64], scores: Scores, label: NDArray[np.int8]) -> None:
        """`update`, without the cost of reports."""
        verdicts, closed = self._take(offsets, scores, label)
        self._totals.add(verdicts.cut(_HISTORY, _HISTORY + closed))

    def current(self) -> Report:
        """The report that the open window would give if it closed now."""
        padded = self._recent.followed_by(_void(ROLLING - len(self._recent.offset)))
        return _reports(self._totals, padded)[0]

    def glance(self) -> Report:
        """The two figures that monitoring wants, without the cost of a report."""
        scored = np.flatnonzero(self._recent.outcome < _WARM)
        if not len(scored):
            return {"threshold": None, "alert_rate": None}
        flagged = self._recent.outcome[scored] % 2
        return {"threshold": float(self._recent.threshold[scored[-1]]), "alert_rate": float(flagged.mean())}

    def relabel(
        self, offset: int, score: float | None, anomaly: bool, warming_up: bool, old: int, new: int
    ) -> None:
        """Judge a past verdict, as it was given, by a late or corrected label."""
        before, after = _outcome(np.array([old, new]), anomaly, warming_up)
        places = np.flatnonzero(self._recent.offset == offset)
        if len(places) > 1 and score is not None:
            # The records of one message share an offset. Two with one score and outcome count alike.
            places = places[self._recent.score[places] == np.float32(score)]
        if len(places) > 1:
            places = places[self._recent.outcome[places] == before][-1:]
        for place in places:
            before, self._recent.outcome[place] = self._recent.outcome[place], after
            if place >= _HISTORY:
                return
        counts, histogram = self._totals
        counts[before] = max(counts[before] - 1, 0)
        counts[after] += 1
        if score is not None and not warming_up:
            column = histogram[:, score_bins(np.array([score], np.float32))[0]]
            column[before // 2] = max(column[before // 2] - 1, 0)
            column[after // 2] += 1

    def compact(self) -> None:
        """Leave out the empty bins, which are nearly all, until they are next needed."""
        counts, histogram = self._totals
        cells = np.flatnonzero(histogram)
        self._stored = _SparseTotals(counts, cells, histogram.take(cells))

    def dump(self) -> dict[str, Any]:
        totals = self._stored if isinstance(self._stored, _Totals) else self._stored.whole()
        return {"recent": self._recent._asdict(), "totals": totals._asdict()}

    def restore(self, stored: dict[str, Any]) -> None:
        self._recent, self._stored = _Verdicts(**stored["recent"]), _Totals(**stored["totals"])

    @property
    def _totals(self) -> _Totals:
        if isinstance(self._stored, _SparseTotals):
            self._stored = self._stored.whole()
        return self._stored

    def _take(
        self, offsets: NDArray[np.int64], scores: Scores, label: NDArray[np.int8]
    ) -> tuple[_Verdicts, int]:
        """The recent verdicts followed by these, and how many of them are in windows that now close."""
        outcome = _outcome(label, scores.anomaly, scores.warming_up)
        verdicts = self._recent.followed_by(_Verdicts(offsets, scores.score, scores.threshold, outcome))
        closed = (len(verdicts.offset) - _HISTORY) // WINDOW * WINDOW
        self._recent = verdicts.cut(closed)
        return verdicts, closed


def _reports(totals: _Totals, verdicts: _Verdicts) -> list[Report]:
    """`verdicts` holds _HISTORY records that are already in `totals`, then whole windows."""
    counts = _window_counts(verdicts.outcome)
    rolling_counts = sliding_window_view(counts, ROLLING // WINDOW, axis=0).sum(axis=-1)
    cumulative_counts = totals.counts + counts[_HISTORY // WINDOW :].cumsum(axis=0)
    cumulative_scores = _cumulative_scores(totals.histogram, verdicts)
    rolling_scores = _rolling_scores(verdicts)
    sections = _sections(
        np.vstack([rolling_counts, cumulative_counts]), np.vstack([rolling_scores, cumulative_scores])
    )
    windows = len(rolling_counts)
    last = np.minimum(
        np.arange(windows) * WINDOW + ROLLING - 1,
        len(verdicts.offset) - 1 - (verdicts.offset[::-1] >= 0).argmax(),
    )
    return [
        {
            "offset": offset if offset >= 0 else None,
            "threshold": threshold if outcome < _WARM else None,
            "rolling": rolling,
            "cumulative": cumulative,
        }
        for offset, threshold, outcome, rolling, cumulative in zip(
            verdicts.offset[last].tolist(),
            verdicts.threshold[last].tolist(),
            verdicts.outcome[last].tolist(),
            sections[:windows],
            sections[windows:],
            strict=True,
        )
    ]


def _window_counts(outcome: NDArray[np.int8]) -> NDArray[np.float64]:
    windows = len(outcome) // WINDOW
    cells = outcome.reshape(windows, WINDOW) + np.arange(windows)[:, None] * _OUTCOMES
    counts = np.bincount(cells.ravel(), minlength=windows * _OUTCOMES).reshape(windows, _OUTCOMES)
    # As in the published method, a labelled window with no attack in it has an F1 of 0.
    f1 = 2 * counts[:, _TP] / np.maximum(2 * counts[:, _TP] + counts[:, _FP] + counts[:, _FN], 1)
    return np.column_stack([counts, f1, counts[:, _TN : _TP + 1].any(axis=1)])


def _rolling_scores(verdicts: _Verdicts) -> NDArray[np.float64]:
    """Per window: the QUANTILES, then ROC-AUC."""

    def spans(column: NDArray[Any]) -> NDArray[Any]:
        return sliding_window_view(column, ROLLING)[::WINDOW]

    ordered = np.sort(spans(np.where(verdicts.outcome < _WARM, verdicts.score, np.float32("inf"))))
    ranks = _quantile_ranks(np.count_nonzero(ordered < np.inf, axis=1))
    quantiles = np.take_along_axis(ordered, np.maximum(ranks - 1, 0).astype(np.intp), axis=1)
    benign, attack = verdicts.outcome // 2 == 1, verdicts.outcome // 2 == 2
    auc = np.full(len(ordered), np.nan)
    if benign.any() and attack.any():
        auc = exact_auc(spans(verdicts.score), spans(benign), spans(attack))
    return np.column_stack([np.where(ranks > 0, quantiles, np.nan), auc])


def _cumulative_scores(histogram: NDArray[np.float64], verdicts: _Verdicts) -> NDArray[np.float64]:
    """Per window: the QUANTILES, then ROC-AUC."""
    outcome = verdicts.outcome[_HISTORY:]
    windows = len(outcome) // WINDOW
    scored = np.flatnonzero(outcome < _WARM)
    bins = score_bins(verdicts.score[_HISTORY:][scored])
    # Only bins that hold something take part: usually a small share of them.
    so_far = histogram.sum(axis=0)
    occupied = so_far > 0
    occupied[bins] = occupied[0] = True
    used = np.flatnonzero(occupied)
    place = np.zeros(BINS, np.intp)
    place[used] = np.arange(len(used))
    cells, kinds = scored // WINDOW * len(used) + place[bins], outcome[scored] // 2

    def running(before: NDArray[np.float64], cells: NDArray[np.intp]) -> NDArray[np.float64]:
        added = np.bincount(cells, minlength=windows * len(used)).reshape(windows, -1)
        return before[used] + added.cumsum(axis=0)

    up_to = running(so_far, cells).cumsum(axis=1)
    ranks = _quantile_ranks(up_to[:, -1])
    quantiles = CENTRES[used[[row.searchsorted(wanted) for row, wanted in zip(up_to, ranks, strict=True)]]]
    auc = np.full(windows, np.nan)
    if histogram[2].any() or (kinds == 2).any():
        auc = binned_auc(*(running(histogram[kind], cells[kinds == kind]) for kind in (1, 2)))
    return np.column_stack([np.where(ranks > 0, quantiles, np.nan), auc])


def _quantile_ranks(sizes: NDArray[Any]) -> NDArray[np.float64]:
    return np.ceil(sizes[:, None] * np.array(list(QUANTILES.values())))


def _sections(counts: NDArray[np.float64], scores: NDArray[np.float64]) -> list[dict[str, Any]]:
    passed, flagged, tn, fp, fn, tp, warm, warm_labelled, _, f1_sum, f1_windows = counts.T
    scored = passed + flagged + tn + fp + fn + tp
    whole = {
        "records": scored + warm + warm_labelled,
        "warming_up": warm + warm_labelled,
        "anomalies": flagged + fp + tp,
        "labels": tn + fp + fn + tp + warm_labelled,
        "tp": tp,
        "fp": fp,
        "tn": tn,
        "fn": fn,
    }
    measures = {
        "alert_rate": ratio(whole["anomalies"], scored),
        **confusion_measures(tp, fp, tn, fn),
        "mean_window_f1": ratio(f1_sum, f1_windows),
        **dict(zip((*QUANTILES, "roc_auc"), scores.T, strict=True)),
    }
    numbers = np.array([*whole.values(), *measures.values()]).T
    values = numbers.astype(object)
    values[:, : len(whole)] = numbers[:, : len(whole)].astype(np.int64)
    values[np.isnan(numbers)] = None
    names = (*whole, *measures)
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]
