"""`naive-bayes` and `hoeffding-adaptive-tree`: the autoencoder paper's rivals, from River.

They learn benign against attack from unscaled numbers and categories, under the same protocol as
every detector: a chunk is tested whole before any of it is learnt. Their state is River's own
objects, which only pickle could store, so they serve `evaluate` alone.
"""

import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamids.detectors.contract import CHUNK, FREE_LABELS, Explanation, Scores
from streamids.detectors.label_schedule import evenly_requested
from streamids.detectors.settings import DetectorSettings
from streamids.extras import needs_extra
from streamids.features.space import NO_CLASS, FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

with needs_extra("river"):
    from river import naive_bayes, tree


@dataclass
class RiverState:
    classifier: Any
    seen: int = 0
    learnt: int = 0

    @property
    def nbytes(self) -> int:
        """Only measured: nothing is ever unpickled."""
        return len(pickle.dumps(self.classifier))


class RiverBaseline(ABC):
    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        self.space, self.settings = space, settings

    @abstractmethod
    def classifier(self) -> Any: ...

    def init(self) -> RiverState:
        return RiverState(self.classifier())

    def run(self, state: RiverState, rows: Rows, learn: bool = True) -> tuple[RiverState, Scores]:
        score = np.zeros(rows.size, np.float32)
        warming_up, requested = np.zeros((2, rows.size), bool)
        for start in range(0, rows.size, CHUNK):
            place = slice(start, start + CHUNK)
            chunk = rows.take(place)
            examples = _examples(chunk)
            score[place] = [state.classifier.predict_proba_one(x).get(ATTACK, 0) for x in examples]
            warming_up[place] = state.learnt < FREE_LABELS
            if learn and chunk.size == CHUNK:
                requested[place], label = evenly_requested(chunk.label, state.seen, self.settings)
                self._learn(state, examples, label.tolist())
                state.seen += CHUNK
        score = np.nan_to_num(score)
        threshold, unnamed = np.full(rows.size, 0.5, np.float32), np.full(rows.size, NO_CLASS, np.int32)
        return state, Scores(
            score, threshold, (score >= threshold) & ~warming_up, warming_up, unnamed, requested
        )

    def prime(self, state: RiverState, baseline: Rows) -> RiverState:
        return self._learn(state, _examples(baseline), [BENIGN] * baseline.size)

    def teach(
        self, state: RiverState, examples: Rows, keys: Sequence[int], flagged: Sequence[bool] = ()
    ) -> RiverState:
        return self._learn(state, _examples(examples), examples.label.tolist())

    def explain(self, state: RiverState, rows: Rows) -> Explanation:
        """They offer none."""
        nothing = np.zeros((rows.size, len(self.space.numeric) + len(self.space.slots)), np.float32)
        return Explanation(nothing, nothing)

    def status(self, state: RiverState) -> dict[str, Any]:
        return {
            "warm_up": min(1.0, state.learnt / FREE_LABELS),
            "needs_labels": state.seen > 0 and state.learnt == 0,
        }

    @staticmethod
    def _learn(state: RiverState, examples: list[dict[int, float]], labels: list[int]) -> RiverState:
        for example, label in zip(examples, labels, strict=True):
            if label != UNKNOWN:
                state.classifier.learn_one(example, label)
                state.learnt += 1
        return state


class NaiveBayes(RiverBaseline):
    """Gaussian in every column. A category enters as its code."""

    def classifier(self) -> Any:
        return naive_bayes.GaussianNB()


class HoeffdingAdaptiveTree(RiverBaseline):
    def classifier(self) -> Any:
        first = len(self.space.numeric)
        categories: list[Any] = list(range(first, first + len(self.space.slots)))
        return tree.HoeffdingAdaptiveTreeClassifier(nominal_attributes=categories, seed=self.settings.seed)


def _examples(rows: Rows) -> list[dict[int, float]]:
    """Keyed by column, without the values that are not known."""
    return [
        {column: value for column, value in enumerate(row) if not math.isnan(value)}
        for row in np.hstack([rows.numeric, rows.codes]).tolist()
    ]
