"""`adaptive`: a label-free opinion on every record, which labels overrule where there are any."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.adaptive.novelty import Novelty, NoveltyState
from streamids.detectors.adaptive.supervised import Opinion, Supervised, SupervisedState
from streamids.detectors.chunk_loop import JittedDetector
from streamids.detectors.contract import Explanation, Scores
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import FeatureSpace, Rows


class AdaptiveState(NamedTuple):
    novelty: NoveltyState
    supervised: SupervisedState


class Adaptive(JittedDetector[AdaptiveState]):
    """Its threshold is always 1, so that scores compare along a stream and across partitions."""

    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        super().__init__(space, settings)
        self._novelty = Novelty(space, settings)
        self._supervised = Supervised(space, settings)

    def init(self) -> AdaptiveState:
        return AdaptiveState(self._novelty.init(), self._supervised.init())

    def run(self, state: AdaptiveState, rows: Rows, learn: bool = True) -> tuple[AdaptiveState, Scores]:
        """Stops wherever a review falls due, since a review needs more than one chunk's worth of code."""
        parts = []
        while learn and rows.size >= (due := int(state.novelty.due)):
            state, scores = super().run(state, rows.take(slice(due)))
            state = state._replace(novelty=self._novelty.review(state.novelty))
            parts.append(scores)
            rows = rows.take(slice(due, None))
        if rows.size or not parts:
            state, scores = super().run(state, rows, learn)
            parts.append(scores)
        return state, Scores._make(np.concatenate(column) for column in zip(*parts, strict=True))

    def test(self, state: AdaptiveState, chunk: Any) -> tuple[Any, Any]:
        score, work = self._novelty.score(state.novelty, chunk)
        opinion = Opinion(score, jnp.float32(1), ~state.novelty.ready)
        verdict = self._supervised.judge(state.supervised, chunk, opinion)
        return verdict.scores, (verdict, work)

    def train(
        self, state: AdaptiveState, chunk: Any, scores: Any, work: Any
    ) -> tuple[AdaptiveState, jax.Array]:
        verdict, seen = work
        supervised, requested, label = self._supervised.learn(state.supervised, chunk, verdict)
        novelty = self._novelty.observe(state.novelty, chunk, seen, label, scores.anomaly | verdict.novel)
        return AdaptiveState(novelty, supervised), requested

    def prime(self, state: AdaptiveState, baseline: Rows) -> AdaptiveState:
        return state._replace(novelty=self._novelty.prime(state.novelty, baseline))

    def teach(self, state: AdaptiveState, examples: Rows, keys: Sequence[int]) -> AdaptiveState:
        """Only the supervised half learns these, since it can take a label back."""
        novel = self.in_chunks(self._novel, state, examples)
        return state._replace(
            supervised=self._supervised.teach(state.supervised, examples, keys, np.asarray(novel))
        )

    def explain(self, state: AdaptiveState, rows: Rows) -> Explanation:
        return self.in_chunks(self._explain, state, rows)

    def status(self, state: AdaptiveState) -> dict[str, Any]:
        return self._novelty.status(state.novelty) | self._supervised.status(state.supervised)

    def _novel(self, state: AdaptiveState, chunk: Any) -> Any:
        return (self._novelty.score(state.novelty, chunk)[0] >= 1) & state.novelty.ready

    def _explain(self, state: AdaptiveState, chunk: Any) -> Explanation:
        return self._novelty.explain(state.novelty, chunk)
