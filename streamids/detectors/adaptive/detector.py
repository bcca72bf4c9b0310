"""`adaptive`: a label-free score for every record, which labels overrule where there are any."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from streamids.compiling import compiled
from streamids.detectors.adaptive import pinned, tuning
from streamids.detectors.adaptive.classifier import embed
from streamids.detectors.adaptive.memory import Examples
from streamids.detectors.adaptive.novelty import Novelty
from streamids.detectors.adaptive.scaler import on_log_scale
from streamids.detectors.adaptive.supervised import Supervised
from streamids.detectors.chunk_loop import JittedDetector
from streamids.detectors.contract import CHUNK, Explanation, Scores
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import NO_CLASS, FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN


class State(NamedTuple):
    novelty: Novelty
    supervised: Supervised
    priming: Any = np.False_
    """The rows are a baseline, and all normal."""


class Adaptive(JittedDetector[State]):
    """Its threshold is always 1, so that scores compare along a stream and across partitions."""

    large = True

    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        super().__init__(space, settings)
        self._train_late = compiled(self._trained_late, space, large=True)
        self._replay = compiled(self._replayed, space, large=True)

    def init(self) -> State:
        seed = self.settings.seed
        return State(Novelty.untrained(self.space, seed), Supervised.untrained(self.space, seed))

    def test(self, state: State, chunk: Any) -> tuple[Any, Any]:
        rows, novelty = on_log_scale(self.space, chunk), state.novelty
        tested = novelty.test(self.space, rows)
        score = tested.error / novelty.errors.threshold(self.settings.adaptive.false_alarm_rate)
        judged = state.supervised.judge(self.space, novelty.denoiser.scaler, rows, score, ~novelty.ready)
        anomaly = (judged.ruling.score >= 1) & ~judged.warming_up
        likely = jnp.where(anomaly, judged.ruling.attack_class, NO_CLASS)
        fields: Any = judged.ruling.score, 1.0, anomaly, judged.warming_up, likely, False
        return Scores(*fields), (rows, tested, score * novelty.ready, judged)

    def train(self, state: State, chunk: Any, scores: Any, work: Any) -> tuple[State, jax.Array]:
        rows, tested, score, judged = work
        supervised, requested, label = state.supervised.request(judged, rows.label, self.settings)
        rows = rows._replace(label=label)
        # What only labels show to be an attack must not be learnt as normal either.
        label = jnp.where((rows.label == UNKNOWN) & scores.anomaly & (score < 1), ATTACK, rows.label)
        label = jnp.where(state.priming, BENIGN, label)
        novelty = state.novelty.train(self.space, rows._replace(label=label), tested)
        if self.settings.inline_labels != "none":
            new, scaler = Examples(rows, jnp.zeros(CHUNK, jnp.int32), score), novelty.denoiser.scaler
            supervised = lax.cond(
                new.labelled.any(),
                lambda old: old.train(self.space, scaler, new, judged.logits, scores.anomaly),
                lambda old: old,
                supervised,
            )
        return State(novelty, supervised, state.priming), requested

    def prime(self, state: State, baseline: Rows) -> State:
        """Train on the shuffled baseline, as often as it takes to outgrow youth. One that is too
        short to trust only counts towards the warm-up."""
        order = np.random.default_rng(self.settings.seed).permutation(baseline.size)
        if baseline.size >= tuning.FEWEST:
            order = np.resize(order, np.clip(baseline.size, tuning.YOUTH, tuning.HORIZON))
        rows = baseline.take(order)._replace(label=np.full(len(order), UNKNOWN, np.int8))
        primed, _ = self.run(self.init()._replace(novelty=state.novelty, priming=np.True_), rows)
        state = state._replace(novelty=primed.novelty)
        # The scaler is new, so any examples in the memory are learnt again in its units.
        return state._replace(supervised=self._replay(state)) if state.supervised.memory.filled else state

    def teach(self, state: State, examples: Rows, keys: Sequence[int], flagged: Sequence[bool] = ()) -> State:
        """Only the supervised half learns these, since it can take a label back."""
        rows, score = self.in_chunks(self._label_free_score, state, examples)
        # The burst that got a false alarm flagged is usually over by the time that it is labelled. A
        # trusted classifier flags ordinary rows too, and its mistakes are for training to mend.
        if len(flagged) and not state.supervised.trusted:
            score = np.maximum(score, np.logical_and(flagged, examples.label == BENIGN))
        given = Examples(rows, np.asarray(keys, np.int32), score)
        latest = np.sort(np.fromiter({key: place for place, key in enumerate(keys)}.values(), np.intp))
        scaler = jax.tree.map(np.asarray, state.novelty.denoiser.scaler)
        for start in range(0, len(latest), CHUNK):
            new = given.take(latest[start : start + CHUNK][::-1])
            padding = Examples.blank(self.space, CHUNK - len(new.key))
            trained = self._train_late(state, new.followed_by(padding))
            trained = trained._replace(pinned=pinned.pin(trained.pinned, new, scaler))
            state = state._replace(supervised=trained)
        return state

    def explain(self, state: State, rows: Rows) -> Explanation:
        return self.in_chunks(self._explained, state, rows)

    def status(self, state: State) -> dict[str, Any]:
        return state.novelty.status(self.space) | state.supervised.status()

    def _label_free_score(self, state: State, chunk: Any) -> tuple[Any, Any]:
        rows, _, score, _ = self.test(state, chunk)[1]
        return rows, score

    def _explained(self, state: State, chunk: Any) -> Explanation:
        return state.novelty.denoiser.explain(self.space, on_log_scale(self.space, chunk))

    def _trained_late(self, state: State, new: Examples) -> Supervised:
        scaler = state.novelty.denoiser.scaler
        logits = state.supervised.classifier.logits(embed(self.space, scaler, new.rows))
        return state.supervised.train(self.space, scaler, new, logits, new.novelty >= 1)

    def _replayed(self, state: State) -> Supervised:
        scaler, none = state.novelty.denoiser.scaler, Rows.blank(self.space, CHUNK)
        return state.supervised.replay(self.space, scaler, state.supervised.memory.filled, none, False)
