"""The half of `adaptive` that learns from labels, and asks for them. With none, its models do not run."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from streamids.detectors.adaptive import overrule, pinned, requests, tuning
from streamids.detectors.adaptive.classifier import Classifier, embed, losses
from streamids.detectors.adaptive.memory import Examples, Memory
from streamids.detectors.adaptive.scaler import Scaler
from streamids.detectors.contract import CHUNK, FREE_LABELS
from streamids.detectors.noise import next_key, seed_key, uniform
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import CLASS_SLOTS, FeatureSpace
from streamids.formats.records import ATTACK, UNKNOWN


class Judged(NamedTuple):
    ruling: overrule.Ruling
    logits: Any
    warming_up: Any
    trusted: Any


class Supervised(NamedTuple):
    classifier: Classifier
    memory: Memory
    pinned: Examples
    key: Any
    trusted: Any = np.False_
    """The classifier has a say."""
    credit: Any = np.float32(0)
    seen: Any = np.int32(0)
    """Records, up to FREE_LABELS."""

    @classmethod
    def untrained(cls, space: FeatureSpace, seed: int) -> Self:
        memory, pinned = Memory(Examples.blank(space, tuning.MEMORY)), Examples.blank(space, tuning.PINNED)
        return cls(Classifier.untrained(space, seed), memory, pinned, seed_key(seed + 1))

    def judge(self, space: FeatureSpace, scaler: Scaler, rows: Any, novelty: Any, warming_up: Any) -> Judged:
        # Once labels come, half the requests are for the ordinary rows that the classifier lacks.
        ask_ordinary = (self.memory.filled > 0) & (uniform(self.key, (), 8) < 0.5)
        kept, unaided = self.memory.kept, overrule.by_novelty(novelty, ask_ordinary)

        def with_labels() -> Judged:
            logits = self.classifier.logits(embed(space, scaler, rows))
            trusted = lax.cond(self.trusted, lambda: True, lambda: overrule.has_seen_enough(kept, scaler))
            # Labelled attacks end the warm-up. Until the other half is ready, the classifier rules alone.
            alone = warming_up & trusted & jnp.any(kept.rows.label == ATTACK)
            ruling = lax.cond(
                trusted,
                lambda: overrule.by_classifier(novelty * ~alone, logits, kept, scaler, rows),
                lambda: unaided,
            )
            ruling = pinned.consult(ruling, self.pinned, scaler, rows)
            return Judged(ruling, logits, warming_up & ~alone, trusted)

        without = Judged(unaided, jnp.zeros((CHUNK, 1 + CLASS_SLOTS)), warming_up, self.trusted)
        judged: Judged = lax.cond(self.memory.filled > 0, with_labels, lambda: without)
        return judged

    def request(self, judged: Judged, label: Any, settings: DetectorSettings) -> tuple[Self, Any, Any]:
        """Return the state for the next chunk, the rows requested, and the labels that may be seen."""
        acquisition = judged.ruling.acquisition
        credit, requested = requests.choose(self.credit, settings.label_budget, acquisition, self.key)
        visible = {"all": True, "requested": requested | (self.seen < FREE_LABELS), "none": False}
        label = jnp.where(visible[settings.inline_labels], label, UNKNOWN)
        # Labels on most of a chunk in warm-up are not those of alerts alone.
        trusted = judged.trusted | (judged.warming_up & ((label != UNKNOWN).mean() > 0.5))
        seen = jnp.minimum(self.seen + CHUNK, FREE_LABELS)
        state = self._replace(trusted=trusted, credit=credit, seen=seen, key=next_key(self.key))
        return state, requested, label

    def train(self, space: FeatureSpace, scaler: Scaler, new: Examples, logits: Any, flagged: Any) -> Self:
        """Learn a chunk of examples by experience replay. They replace any remembered ones with their keys.

        The effort follows the errors: once the memory is full, many labels that it got right cost no step.
        """
        hard = losses(logits, new.rows) > tuning.HARD_LOSS
        telling = new.labelled & (hard | (flagged != (new.rows.label == ATTACK)))
        young, few = self.memory.filled < FREE_LABELS, new.labelled.sum() <= tuning.KEPT_EASY
        share = jnp.where(telling, tuning.KEPT_HARD / telling.sum(), tuning.KEPT_EASY / new.labelled.sum())
        chosen = new.labelled & (young | (uniform(self.key, (CHUNK,), 4) < share))
        state = self._replace(memory=self.memory.add(new, chosen, self.key))
        steps = jnp.select(
            [young & ~few, hard.any(), few | (self.memory.filled < tuning.MEMORY)],
            [tuning.FIRST_STEPS, tuning.STEPS_IF_HARD, 1],
        )
        return state.replay(space, scaler, steps, new.rows, chosen)

    def replay(self, space: FeatureSpace, scaler: Scaler, steps: Any, new: Any, fresh: Any) -> Self:
        """Take steps on the `fresh` rows of a chunk, with remembered examples in the place of the others."""

        def step(number: jax.Array, classifier: Classifier) -> Classifier:
            draw = uniform(self.key + number.astype(jnp.uint32), (CHUNK,), 6)
            remembered = self.memory.kept.rows.take((draw * self.memory.filled).astype(jnp.int32))
            batch = jax.tree.map(lambda one, other: jnp.where(fresh, one.T, other.T).T, new, remembered)
            return classifier.step(embed(space, scaler, batch), batch)

        classifier = lax.fori_loop(0, steps, step, self.classifier)
        return self._replace(classifier=classifier, key=next_key(self.key))

    def status(self) -> dict[str, Any]:
        trusted, kept = bool(self.trusted), np.asarray(self.memory.kept.rows.label)
        pinned = int(np.sum(np.asarray(self.pinned.rows.label) != UNKNOWN))
        status = {"classifier": trusted, "pinned_labels": pinned}
        return status | ({"warm_up": 1.0} if trusted and ATTACK in kept else {})
