"""The half of `adaptive` that learns from labels, and asks for them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from streamids.detectors.adaptive import overrule, requests
from streamids.detectors.adaptive.head import Head, embed, predict
from streamids.detectors.adaptive.lessons import Lessons
from streamids.detectors.adaptive.memory import Memory
from streamids.detectors.adaptive.replay import study
from streamids.detectors.adaptive.standardise import Moments, log_scale
from streamids.detectors.contract import CHUNK, FREE_LABELS, Scores
from streamids.detectors.noise import next_key, seed_key
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import CLASS_SLOTS, NO_CLASS, FeatureSpace, Rows
from streamids.formats.records import ATTACK, UNKNOWN


class Opinion(NamedTuple):
    """What the label-free half makes of a chunk."""

    score: Any
    threshold: Any
    warming_up: Any


class Verdict(NamedTuple):
    scores: Any
    novel: Any
    """The rows that the label-free half flags."""
    logits: Any
    doubt: Any
    trusted: Any


class SupervisedState(NamedTuple):
    moments: Moments
    normal: Moments
    """Of the traffic that the label-free half passes."""
    head: Head
    memory: Memory
    lessons: Lessons
    trusted: Any
    credit: Any
    seen: Any
    seed: Any


class Supervised:
    """With no labels its verdict is the opinion that it is given, and its models do not run."""

    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        self.space = space
        self.settings = settings
        self._study_late = jax.jit(self._studied_late)

    def init(self) -> SupervisedState:
        return SupervisedState(
            moments=Moments.empty(len(self.space.numeric)),
            normal=Moments.empty(len(self.space.numeric)),
            head=Head.untrained(self.space, self.settings.seed),
            memory=Memory.empty(self.space),
            lessons=Lessons.empty(self.space),
            trusted=np.False_,
            credit=np.float32(0),
            seen=np.int32(0),
            seed=seed_key(self.settings.seed + 1),
        )

    def judge(self, state: SupervisedState, chunk: Any, opinion: Opinion) -> Verdict:
        ratio = opinion.score / opinion.threshold

        def unlabelled() -> Any:
            logits = jnp.zeros(CHUNK), jnp.zeros((CHUNK, CLASS_SLOTS))
            ruling = overrule.Ruling(ratio, jnp.full(CHUNK, NO_CLASS), 0.2 * ratio / (1 + ratio))
            return ruling, logits, opinion.warming_up, state.trusted

        ruling, logits, warming_up, trusted = lax.cond(
            state.memory.filled > 0, lambda: self._rule(state, chunk, ratio, opinion.warming_up), unlabelled
        )
        anomaly = (ruling.score >= 1) & ~warming_up
        likely = jnp.where(anomaly, ruling.attack_class, NO_CLASS)
        fields: Any = ruling.score * opinion.threshold, opinion.threshold, anomaly, warming_up, likely, False
        return Verdict(Scores(*fields), (ratio >= 1) & ~opinion.warming_up, logits, ruling.doubt, trusted)

    def learn(self, state: SupervisedState, chunk: Any, verdict: Verdict) -> tuple[SupervisedState, Any, Any]:
        """Return the new state, the rows requested, and the labels that the detector may see."""
        credit, requested = requests.choose(
            state.credit, self.settings.label_budget, verdict.doubt, state.seed
        )
        visible = {"all": True, "requested": requested | (state.seen < FREE_LABELS), "none": False}
        shown = visible[self.settings.inline_labels]
        rows = chunk._replace(
            numeric=log_scale(self.space, chunk.numeric),
            label=jnp.where(shown, chunk.label, UNKNOWN),
            attack_class=jnp.where(shown, chunk.attack_class, NO_CLASS),
        )
        state = state._replace(
            moments=state.moments.update(rows.numeric, jnp.ones(CHUNK, bool)),
            normal=state.normal.update(rows.numeric, ~verdict.novel),
            trusted=verdict.trusted,
            credit=credit,
            seen=jnp.minimum(state.seen + CHUNK, FREE_LABELS),
            seed=next_key(state.seed),
        )
        if self.settings.inline_labels != "none":
            head, memory = lax.cond(
                jnp.any(rows.label != UNKNOWN),
                lambda: self._studied(state, rows, None, verdict.logits),
                lambda: (state.head, state.memory),
            )
            state = state._replace(head=head, memory=memory)
        return state, requested, rows.label

    def teach(
        self, state: SupervisedState, examples: Rows, keys: Sequence[int], novel: NDArray[np.bool_]
    ) -> SupervisedState:
        """`novel` marks the examples that the label-free half flags."""
        latest = np.sort(np.fromiter({key: place for place, key in enumerate(keys)}.values(), np.intp))
        all_keys = np.asarray(keys, np.int32)
        for start in range(0, len(latest), CHUNK):
            places = latest[start : start + CHUNK][::-1]
            rows, padding = examples.take(places), CHUNK - len(places)
            padded = rows.followed_by(Rows.blank(self.space, padding)), np.pad(all_keys[places], (0, padding))
            head, memory, values = self._study_late(state, *padded)
            rows = rows._replace(numeric=np.asarray(values)[: rows.size])
            newer = Lessons(rows, all_keys[places], novel[places] != (rows.label == ATTACK))
            lessons = state.lessons.pin(newer, jax.tree.map(np.asarray, state.normal))
            seed = (np.array([state.seed]) + np.uint32(1))[0]
            state = state._replace(head=head, memory=memory, lessons=lessons, seed=seed)
        return state

    def status(self, state: SupervisedState) -> dict[str, Any]:
        pinned = int(np.sum(np.asarray(state.lessons.rows.label) != UNKNOWN))
        ready = state.trusted and ATTACK in np.asarray(state.memory.rows.label)
        return {"classifier": bool(state.trusted), "pinned_labels": pinned} | (
            {"warm_up": 1.0} if ready else {}
        )

    def _rule(self, state: SupervisedState, chunk: Any, ratio: jax.Array, warming_up: jax.Array) -> Any:
        values = log_scale(self.space, chunk.numeric)
        standard = state.moments.standardise(values)
        logits = predict(state.head.network, embed(standard, chunk.codes, self.space.slots))
        trust = state.trusted | overrule.has_seen_enough(state.memory, state.normal)
        # Labelled attacks end the warm-up. Until the label-free half is ready, the head rules alone.
        alone = warming_up & trust & jnp.any(state.memory.rows.label == ATTACK)
        ratio = jnp.where(alone, 0, ratio)
        ruling = overrule.by_head(ratio, logits, trust, state.memory, state.moments, standard, chunk.codes)
        flagged, pinned = ruling.score >= 1, state.lessons.rows.label
        ruling = lax.cond(
            jnp.any(pinned != UNKNOWN),
            lambda: overrule.by_lessons(ruling, *state.lessons.recall(state.normal, values, chunk, flagged)),
            lambda: ruling,
        )
        return ruling, logits, warming_up & ~alone, trust

    def _studied(self, state: SupervisedState, rows: Any, keys: Any, logits: Any) -> tuple[Head, Memory]:
        return study(
            state.head, state.memory, state.moments, self.space.slots, rows, keys, logits, state.seed
        )

    def _studied_late(self, state: SupervisedState, rows: Any, keys: jax.Array) -> tuple[Head, Memory, Any]:
        rows = rows._replace(numeric=log_scale(self.space, rows.numeric))
        inputs = embed(state.moments.standardise(rows.numeric), rows.codes, self.space.slots)
        return *self._studied(state, rows, keys, predict(state.head.network, inputs)), rows.numeric
