"""`adaptive`: a label-free opinion on every record, which labels overrule where there are any."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.adaptive.novelty import History, Novelty, Watch
from streamids.detectors.adaptive.supervised import Opinion, Supervised, SupervisedState
from streamids.detectors.chunk_loop import JittedDetector
from streamids.detectors.contract import Explanation, Scores
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN


class AdaptiveState(NamedTuple):
    watch: Watch
    history: History
    supervised: SupervisedState


class Adaptive(JittedDetector[AdaptiveState]):
    """Its threshold is always 1, so that scores compare along a stream and across partitions."""

    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        super().__init__(space, settings)
        self._novelty = Novelty(space, settings)
        self._supervised = Supervised(space, settings)

    def init(self) -> AdaptiveState:
        return AdaptiveState(*self._novelty.init(), self._supervised.init())

    def run(self, state: AdaptiveState, rows: Rows, learn: bool = True) -> tuple[AdaptiveState, Scores]:
        """Reviews run outside the compiled loop, which therefore stops wherever one falls due."""
        if not learn:
            return self._run_frozen(state, rows)
        parts: list[Scores] = []
        while rows.size or not parts:
            due = self._novelty.rows_until_review(state.watch)
            (watch, _, supervised), scores = super().run(_for_compiled(state), rows.take(slice(due)))
            history = state.history
            if rows.size >= due:
                watch, history = self._novelty.review(watch, history)
            state, rows = AdaptiveState(watch, history, supervised), rows.take(slice(due, None))
            parts.append(scores)
        return state, Scores._make(np.concatenate(column) for column in zip(*parts, strict=True))

    def test(self, state: AdaptiveState, chunk: Any) -> tuple[Any, Any]:
        score, work = self._novelty.score(state.watch, chunk)
        verdict = self._supervised.judge(state.supervised, chunk, Opinion(score, 1.0, ~state.watch.ready))
        return verdict.scores, (verdict, work)

    def train(
        self, state: AdaptiveState, chunk: Any, scores: Any, work: Any
    ) -> tuple[AdaptiveState, jax.Array]:
        verdict, seen = work
        supervised, requested, label = self._supervised.learn(state.supervised, chunk, verdict)
        # What only labels show to be an attack must not be learnt as normal either.
        label = jnp.where((label == UNKNOWN) & scores.anomaly & ~verdict.novel, ATTACK, label)
        watch = self._novelty.observe(state.watch, chunk, seen, label, scores.score < verdict.novelty)
        return state._replace(watch=watch, supervised=supervised), requested

    def prime(self, state: AdaptiveState, baseline: Rows) -> AdaptiveState:
        return AdaptiveState(*self._novelty.prime(baseline), state.supervised)

    def teach(
        self, state: AdaptiveState, examples: Rows, keys: Sequence[int], flagged: Sequence[bool] = ()
    ) -> AdaptiveState:
        """Only the supervised half learns these, since it can take a label back."""
        scores = np.asarray(self.in_chunks(self._label_free_score, _for_compiled(state), examples))
        # The burst that got a false alarm flagged is usually over by the time that it is labelled. A
        # trusted classifier flags ordinary rows too, and its mistakes are for training to mend.
        if len(flagged) and not state.supervised.trusted:
            scores = np.maximum(scores, np.logical_and(flagged, examples.label == BENIGN))
        return state._replace(supervised=self._supervised.teach(state.supervised, examples, keys, scores))

    def explain(self, state: AdaptiveState, rows: Rows) -> Explanation:
        return self.in_chunks(self._explain, _for_compiled(state), rows)

    def status(self, state: AdaptiveState) -> dict[str, Any]:
        return self._novelty.status(state.watch, state.history) | self._supervised.status(state.supervised)

    def _run_frozen(self, state: AdaptiveState, rows: Rows) -> tuple[AdaptiveState, Scores]:
        """The share of strangers stands still too, so it has no say: it may be that of a past attack."""
        landmarks = jax.tree.map(np.array, state.watch.landmarks)
        calm = state.watch._replace(landmarks=landmarks and landmarks._replace(strangers=np.float32(0)))
        (watch, _, supervised), scores = super().run(_for_compiled(state._replace(watch=calm)), rows, False)
        return AdaptiveState(watch._replace(landmarks=landmarks), state.history, supervised), scores

    def _label_free_score(self, state: AdaptiveState, chunk: Any) -> Any:
        return self._novelty.score(state.watch, chunk)[0] * state.watch.ready

    def _explain(self, state: AdaptiveState, chunk: Any) -> Explanation:
        return self._novelty.explain(state.watch, chunk)


def _for_compiled(state: AdaptiveState) -> AdaptiveState:
    """Compiled code has no use for the history, and would copy it on every call."""
    nothing: Any = None
    return state._replace(history=nothing)
