"""How the classifier overrules the label-free score.

It speaks only for traffic near a labelled example. All else keeps its label-free verdict, so labelling
one kind of attack cannot hide another.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from streamids.detectors.adaptive import tuning
from streamids.detectors.adaptive.memory import Examples, distances
from streamids.detectors.adaptive.scaler import Scaler
from streamids.features.space import NO_CLASS
from streamids.formats.records import BENIGN


class Ruling(NamedTuple):
    score: Any
    attack_class: Any
    acquisition: Any
    """How much the row's label would teach."""


def has_seen_enough(kept: Examples, scaler: Scaler) -> jax.Array:
    """Whether enough examples lie among ordinary traffic: no further from the mean than is usual."""
    numbers = scaler.scale(kept.rows.numeric)
    usual = (scaler.variance / scaler.deviation**2)[: numbers.shape[1]].sum()
    enough: jax.Array = (kept.labelled & ((numbers**2).sum(axis=1) <= usual)).sum() >= tuning.ENOUGH_ORDINARY
    return enough


def by_novelty(novelty: jax.Array, ask_ordinary: Any) -> Ruling:
    """With no classifier to be uncertain, any label is worth asking for, and an anomaly's most."""
    acquisition = jnp.where(ask_ordinary, novelty < 1, (1 + novelty) ** 2)
    return Ruling(novelty, jnp.full(len(novelty), NO_CLASS), acquisition)


def by_classifier(novelty: Any, logits: jax.Array, kept: Examples, scaler: Scaler, rows: Any) -> Ruling:
    apart = jnp.where(kept.labelled, distances(scaler, rows, kept.rows), jnp.inf)
    neighbour, distance = kept.take(apart.argmin(axis=1)), apart.min(axis=1) / tuning.RADIUS
    chance = jax.nn.sigmoid(logits[:, 0])
    accused, near = chance > 0.5, distance < 1

    # A late label that names hosts excuses only those, which is the work of the pinned examples.
    general = (neighbour.key == 0) | (neighbour.rows.hosts == 0).all(axis=1)
    excused = ~accused & near & general & (neighbour.rows.label == BENIGN)
    # The stronger an anomaly is beside the example, the closer it must lie.
    score = jnp.where(excused, novelty * jnp.sqrt(distance) / neighbour.novelty.clip(1), novelty)
    score = jnp.where(near, jnp.maximum(score, 2 * chance), score)

    named = accused & near & (neighbour.rows.attack_class != NO_CLASS)
    disputed = (score >= 1) & ~accused
    acquisition = jnp.minimum(chance, 1 - chance) + tuning.WORTH_ASKING * (distance.clip(max=1) + disputed)
    return Ruling(score, jnp.where(named, logits[:, 1:].argmax(axis=1), NO_CLASS), acquisition)
