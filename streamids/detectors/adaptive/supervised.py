"""The half of `adaptive` that learns from labels, and how it overrules the label-free half.

Labels speak only for traffic that resembles what was labelled. Anything else keeps its label-free
verdict, so labelling one kind of attack cannot hide another.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from streamids.detectors.adaptive import requests
from streamids.detectors.adaptive.head import Head, embed, log_loss, predict
from streamids.detectors.adaptive.lessons import Lessons, differing
from streamids.detectors.adaptive.memory import NO_KEY, SIZE, Memory
from streamids.detectors.adaptive.standardise import Moments, compress
from streamids.detectors.contract import CHUNK, FREE_LABELS, Scores
from streamids.detectors.noise import next_key, seed_key, uniform
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import NO_CLASS, FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

ENOUGH_ORDINARY = 30
FAMILIAR = 9.0
BATCH = 128
HARD = 0.3


class Opinion(NamedTuple):
    """What the label-free half makes of a chunk."""

    score: Any
    threshold: Any
    warming_up: Any


class Verdict(NamedTuple):
    scores: Any
    odds: Any
    doubt: Any
    novel: Any


class SupervisedState(NamedTuple):
    moments: Moments
    head: Head
    memory: Memory
    lessons: Lessons
    ordinary: Any
    credit: Any
    seen: Any
    seed: Any


class Supervised:
    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        self.space = space
        self.settings = settings
        self._study_late = jax.jit(self._study_lessons)

    def init(self) -> SupervisedState:
        return SupervisedState(
            moments=Moments.empty(len(self.space.numeric)),
            head=Head.untrained(self.space, self.settings.seed),
            memory=Memory.empty(self.space),
            lessons=Lessons.empty(self.space),
            ordinary=np.int32(0),
            credit=np.float32(0),
            seen=np.int32(0),
            seed=seed_key(self.settings.seed + 1),
        )

    def judge(self, state: SupervisedState, chunk: Any, opinion: Opinion) -> Verdict:
        ratio = opinion.score / opinion.threshold
        novel = (opinion.score >= opinion.threshold) & ~opinion.warming_up
        nothing = jnp.full(CHUNK, NO_CLASS), jnp.zeros(CHUNK), ratio / (1 + ratio)

        def consult() -> Any:
            standard = state.moments.standardise(compress(chunk.numeric))
            odds, classes = predict(state.head.network, embed(standard, chunk.codes, self.space.slots))
            kept = state.memory.rows
            known = state.moments.standardise(kept.numeric)
            distance = (known**2).sum(1) + 1e4 * (kept.label == UNKNOWN) - 2 * standard @ known.T
            distance = (distance + 2 * differing(chunk.codes, kept.codes)).min(1) + (standard**2).sum(1)
            distance = jnp.maximum(distance, 0)
            chance = jax.nn.sigmoid(odds)
            trusted = state.ordinary >= ENOUGH_ORDINARY
            decides = trusted & (distance < FAMILIAR)
            warming_up = opinion.warming_up & ~(trusted & jnp.any(kept.label == ATTACK))
            free = jnp.where(opinion.warming_up, 0, ratio)
            score = jnp.where(decides & (odds < 0), 2 * chance, jnp.maximum(free, 2 * chance * trusted))
            named = jnp.any(kept.attack_class[:, None] == np.arange(classes.shape[1]), axis=0)
            likely = jnp.where(decides & named.any(), jnp.where(named, classes, -jnp.inf).argmax(1), NO_CLASS)
            label, taught = lax.cond(
                jnp.any(state.lessons.rows.label != UNKNOWN),
                lambda: state.lessons.recall(state.moments, standard, chunk.codes),
                lambda: (jnp.full(CHUNK, UNKNOWN, jnp.int8), likely),
            )
            score = jnp.where(label == BENIGN, jnp.minimum(score, 0.5), score)
            score = jnp.where(label == ATTACK, jnp.maximum(score, 2), score)
            likely = jnp.where(label == ATTACK, taught, likely)
            doubt = jnp.minimum(chance, 1 - chance) + 0.3 * distance / (distance + FAMILIAR)
            return score * opinion.threshold, warming_up, likely, odds, doubt

        score, warming_up, likely, odds, doubt = lax.cond(
            state.memory.filled > 0, consult, lambda: (opinion.score, opinion.warming_up, *nothing)
        )
        anomaly = (score >= opinion.threshold) & ~warming_up
        fields: Any = (
            score,
            opinion.threshold,
            anomaly,
            warming_up,
            jnp.where(anomaly, likely, NO_CLASS),
            False,
        )
        return Verdict(Scores(*fields), odds, doubt, novel)

    def learn(
        self, state: SupervisedState, chunk: Any, verdict: Verdict
    ) -> tuple[SupervisedState, jax.Array, jax.Array]:
        """Returns the new state, the rows requested, and the labels that the detector may see."""
        rows = chunk._replace(numeric=compress(chunk.numeric))
        credit, requested = requests.choose(
            state.credit, self.settings.label_budget, verdict.doubt, state.seed
        )
        free = state.seen < FREE_LABELS
        state = state._replace(
            moments=state.moments.update(rows.numeric, jnp.ones(CHUNK, bool)),
            credit=credit,
            seen=jnp.minimum(state.seen + CHUNK, FREE_LABELS),
            seed=next_key(state.seed),
        )
        if self.settings.inline_labels == "none":
            return state, requested, jnp.full(CHUNK, UNKNOWN, jnp.int8)
        if self.settings.inline_labels == "requested":
            visible = requested | free
            rows = rows._replace(
                label=jnp.where(visible, rows.label, UNKNOWN),
                attack_class=jnp.where(visible, rows.attack_class, NO_CLASS),
            )
        state = lax.cond(
            jnp.any(rows.label != UNKNOWN),
            lambda: self._study(state, rows, jnp.full(CHUNK, NO_KEY), verdict.odds, verdict.novel),
            lambda: state,
        )
        return state, requested, rows.label

    def teach(
        self, state: SupervisedState, examples: Rows, keys: Sequence[int], novel: NDArray[np.bool_]
    ) -> SupervisedState:
        """`novel` marks the examples that the label-free half flags."""
        latest = np.array(sorted({key: place for place, key in enumerate(keys)}.values()), np.intp)
        for start in range(0, len(latest), CHUNK):
            places = latest[start : start + CHUNK][::-1]
            rows = examples.take(places)
            rows = rows._replace(numeric=np.sign(rows.numeric) * np.log1p(np.abs(rows.numeric)))
            named, flagged = np.asarray(keys, np.int32)[places], novel[places]
            lessons = state.lessons.pin(
                Lessons(rows, named, flagged != (rows.label == ATTACK)), state.moments
            )
            padding = CHUNK - rows.size
            rows = rows.followed_by(Rows.blank(self.space, padding))
            state = self._study_late(state, rows, np.pad(named, (0, padding)), np.pad(flagged, (0, padding)))
            state = state._replace(lessons=lessons)
        return state

    def status(self, state: SupervisedState) -> dict[str, Any]:
        return {"lessons": int(np.sum(np.asarray(state.lessons.rows.label) != UNKNOWN))}

    def _study_lessons(self, state: SupervisedState, rows: Any, keys: jax.Array, novel: jax.Array) -> Any:
        inputs = embed(state.moments.standardise(rows.numeric), rows.codes, self.space.slots)
        state = state._replace(seed=next_key(state.seed))
        return self._study(state, rows, keys, predict(state.head.network, inputs)[0], novel)

    def _study(self, state: SupervisedState, rows: Any, keys: Any, odds: Any, novel: Any) -> SupervisedState:
        labelled = rows.label != UNKNOWN
        losses = log_loss(odds, rows.label)
        hard = losses > HARD
        share = jnp.where(hard, 16 / hard.sum(), jnp.where(labelled.sum() <= 8, 1, 0.03))
        young = state.memory.filled < FREE_LABELS
        chosen = labelled & (young | (uniform(state.seed, (CHUNK,), 4) < share))
        memory = state.memory.admit(rows, keys, losses, chosen, state.seed)

        def padded(column: jax.Array) -> jax.Array:
            return jnp.pad(column, [(0, BATCH - CHUNK)] + [(0, 0)] * (column.ndim - 1))

        def step(number: jax.Array, carry: tuple[Head, jax.Array]) -> tuple[Head, jax.Array]:
            head, loss = carry
            slots = memory._replace(loss=loss).sample(BATCH, state.seed + 977 * number.astype(jnp.uint32))
            fresh = padded(jnp.where(number == 0, labelled, chosen))
            batch = jax.tree.map(
                lambda new, old: jnp.where(fresh, padded(new).T, old[slots].T).T, rows, memory.rows
            )
            inputs = embed(state.moments.standardise(batch.numeric), batch.codes, self.space.slots)
            head, replayed = head.step(inputs, batch.label, batch.attack_class)
            return head, loss.at[jnp.where(fresh, SIZE, slots)].set(replayed, mode="drop")

        steps = jnp.where(young & (labelled.sum() > 8), 30, jnp.where(hard.any(), 8, 1))
        head, loss = lax.fori_loop(0, steps, step, (state.head, memory.loss))
        ordinary = jnp.minimum(state.ordinary + jnp.sum((rows.label == BENIGN) & ~novel), ENOUGH_ORDINARY)
        return state._replace(head=head, memory=memory._replace(loss=loss), ordinary=ordinary)
