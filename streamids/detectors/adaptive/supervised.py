"""The half of `adaptive` that learns from labels, and asks for them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from streamids.compiling import compiled
from streamids.detectors.adaptive import lessons, overrule, requests
from streamids.detectors.adaptive.head import Head, embed, predict
from streamids.detectors.adaptive.memory import INLINE, Labelled, Memory
from streamids.detectors.adaptive.replay import study
from streamids.detectors.adaptive.standardise import Moments, log_scale
from streamids.detectors.contract import CHUNK, FREE_LABELS, Scores
from streamids.detectors.noise import next_key, seed_key, uniform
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
    novelty: Any
    """The label-free score over its threshold, or 0 during its warm-up."""
    logits: Any
    doubt: Any
    trusted: Any

    @property
    def novel(self) -> Any:
        return self.novelty >= 1


class SupervisedState(NamedTuple):
    moments: Moments
    normal: Moments
    """Of the traffic that the label-free half passes."""
    head: Head
    memory: Memory
    pinned: Labelled
    trusted: Any
    """The head has a say."""
    credit: Any
    seen: Any
    seed: Any


class Supervised:
    """With no labels its verdict is the opinion that it is given, and its models do not run."""

    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        self.space = space
        self.settings = settings
        self._study_late = compiled(self._studied_late, space)

    def init(self) -> SupervisedState:
        return SupervisedState(
            moments=Moments.empty(len(self.space.numeric)),
            normal=Moments.empty(len(self.space.numeric)),
            head=Head.untrained(self.space, self.settings.seed),
            memory=Memory.empty(self.space),
            pinned=Labelled.blank(self.space, lessons.SIZE),
            trusted=np.False_,
            credit=np.float32(0),
            seen=np.int32(0),
            seed=seed_key(self.settings.seed + 1),
        )

    def judge(self, state: SupervisedState, chunk: Any, opinion: Opinion) -> Verdict:
        ratio = opinion.score / opinion.threshold
        no_logits = jnp.zeros(CHUNK), jnp.zeros((CHUNK, CLASS_SLOTS))
        ruling, logits, warming_up, trusted = lax.cond(
            state.memory.filled > 0,
            lambda: self._rule(state, chunk, ratio, opinion.warming_up),
            lambda: (overrule.by_novelty(ratio), no_logits, opinion.warming_up, state.trusted),
        )
        anomaly = (ruling.score >= 1) & ~warming_up
        likely = jnp.where(anomaly, ruling.attack_class, NO_CLASS)
        fields: Any = ruling.score * opinion.threshold, opinion.threshold, anomaly, warming_up, likely, False
        return Verdict(
            Scores(*fields), jnp.where(opinion.warming_up, 0, ratio), logits, ruling.doubt, trusted
        )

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
            new = Labelled(rows, jnp.full(CHUNK, INLINE), verdict.novelty)
            misjudged = verdict.scores.anomaly != (rows.label == ATTACK)
            head, memory = lax.cond(
                jnp.any(rows.label != UNKNOWN),
                lambda: self._studied(state, new, verdict.logits, misjudged=misjudged),
                lambda: (state.head, state.memory),
            )
            state = state._replace(head=head, memory=memory)
        return state, requested, rows.label

    def teach(
        self, state: SupervisedState, examples: Rows, keys: Sequence[int], novelty: NDArray[Any]
    ) -> SupervisedState:
        """`novelty` is as in `Verdict`. An example whose label is UNKNOWN withdraws the one with its key."""
        given = Labelled(examples, np.asarray(keys, np.int32), novelty.astype(np.float32))
        latest = np.sort(np.fromiter({key: place for place, key in enumerate(keys)}.values(), np.intp))
        for start in range(0, len(latest), CHUNK):
            newest_first = given.take(latest[start : start + CHUNK][::-1])
            count = len(newest_first.key)
            padded = newest_first.followed_by(Labelled.blank(self.space, CHUNK - count))
            head, memory, seed, scaled = self._study_late(state, padded)
            newer, normal = jax.tree.map(np.asarray, (scaled, state.normal))
            pinned = lessons.pin(state.pinned, newer.take(slice(count)), normal)
            state = state._replace(head=head, memory=memory, pinned=pinned, seed=seed)
        return state

    def status(self, state: SupervisedState) -> dict[str, Any]:
        pinned = int(np.sum(np.asarray(state.pinned.rows.label) != UNKNOWN))
        status: dict[str, Any] = {"classifier": bool(state.trusted), "pinned_labels": pinned}
        if state.trusted and ATTACK in np.asarray(state.memory.kept.rows.label):
            status["warm_up"] = 1.0
        return status

    def _rule(self, state: SupervisedState, chunk: Any, novelty: jax.Array, warming_up: jax.Array) -> Any:
        rows, kept = chunk._replace(numeric=log_scale(self.space, chunk.numeric)), state.memory.kept
        standard = state.moments.standardise(rows.numeric)
        logits = predict(state.head.network, embed(standard, rows.codes, self.space.slots))
        trusted = lax.cond(state.trusted, lambda: True, lambda: overrule.has_seen_enough(kept, state.normal))
        # Labelled attacks end the warm-up. Until the label-free half is ready, the head rules alone.
        alone = warming_up & trusted & jnp.any(kept.rows.label == ATTACK)

        def by_head() -> overrule.Ruling:
            neighbours = overrule.nearest_labelled(kept, state.moments, standard, rows.codes)
            return overrule.by_head(jnp.where(alone, 0, novelty), logits, *neighbours)

        # Until the head has a say, most requests are for the ordinary rows that it lacks.
        ask_ordinary = uniform(state.seed, (), 8) < 0.75
        ruling = lax.cond(trusted, by_head, lambda: overrule.by_novelty(novelty, ask_ordinary))
        flagged, pinned = ruling.score >= 1, state.pinned
        any_pinned = jnp.any(pinned.rows.label != UNKNOWN)
        ruling = lax.cond(
            lax.cond(any_pinned, lambda: lessons.may_apply(pinned, rows, flagged), lambda: False),
            lambda: overrule.by_lessons(
                ruling, *lessons.recall(pinned, state.normal, rows, flagged, trusted)
            ),
            lambda: ruling,
        )
        return ruling, logits, warming_up & ~alone, trusted

    def _studied(
        self, state: SupervisedState, new: Labelled, logits: Any, **marks: Any
    ) -> tuple[Head, Memory]:
        return study(
            state.head, state.memory, state.moments, self.space.slots, new, logits, state.seed, **marks
        )

    def _studied_late(self, state: SupervisedState, new: Labelled) -> tuple[Head, Memory, Any, Labelled]:
        new = new._replace(rows=new.rows._replace(numeric=log_scale(self.space, new.rows.numeric)))
        memory, stored = state.memory.correct(new)
        inputs = embed(state.moments.standardise(new.rows.numeric), new.rows.codes, self.space.slots)
        state = state._replace(memory=memory, seed=next_key(state.seed))
        misjudged = (new.novelty >= 1) != (new.rows.label == ATTACK)
        logits = predict(state.head.network, inputs)
        return *self._studied(state, new, logits, misjudged=misjudged, stored=stored), state.seed, new
