"""What a report draws, gathered in fixed memory."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats.records import UNKNOWN
from streamids.metrics.histogram import BINS, score_bins

_BUCKETS = 2048


class Timeline:
    """tn, fp, fn and tp along the stream, in buckets that double in size as it grows."""

    def __init__(self) -> None:
        self.bucket, self.records = 25, 0
        self._counts = np.zeros((_BUCKETS, 4), np.int64)

    @property
    def counts(self) -> NDArray[np.int64]:
        return self._counts[: -(-self.records // self.bucket)]

    def add(self, label: NDArray[np.int8], flagged: NDArray[np.bool_]) -> None:
        places = self.records + np.flatnonzero(label != UNKNOWN)
        self.records += len(label)
        while self.records > self.bucket * _BUCKETS:
            merged = self._counts.reshape(-1, 2, 4).sum(axis=1)
            self.bucket, self._counts = self.bucket * 2, np.vstack([merged, np.zeros_like(merged)])
        np.add.at(self._counts, (places // self.bucket, (2 * label + flagged)[label != UNKNOWN]), 1)


class Trace:
    """One detector's timeline, and histograms in the bins of `metrics.histogram`."""

    def __init__(self) -> None:
        self.timeline = Timeline()
        self.benign, self.attack, self.threshold = self._histograms = np.zeros((3, BINS), np.int64)

    def add(self, verdicts: pl.DataFrame) -> None:
        label = np.where(verdicts["warming_up"].to_numpy(), UNKNOWN, verdicts["label"].to_numpy())
        self.timeline.add(label, verdicts["anomaly"].to_numpy())
        judged = label != UNKNOWN
        np.add.at(self._histograms, (label[judged], score_bins(verdicts["score"].to_numpy()[judged])), 1)
        np.add.at(self.threshold, score_bins(verdicts["threshold"].to_numpy()[judged]), 1)
