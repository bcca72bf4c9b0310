"""How labels overrule the label-free score.

They speak only for traffic near something that was labelled. Everything else keeps its label-free
verdict, so labelling one kind of attack cannot hide another. Scores here have a threshold of 1.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.adaptive.memory import INLINE, Memory
from streamids.detectors.adaptive.nearest import OUT_OF_REACH, category_distance, nearest
from streamids.detectors.adaptive.standardise import Moments
from streamids.features.space import CLASS_SLOTS, NO_CLASS
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

# Analysts label alerts. The head has no say until it has also been told about this many ordinary rows.
ENOUGH_ORDINARY = 20
# Squared distances from the nearest labelled row, within which the head may...
ACCUSES, EXCUSES, NAMES = 30.0, 16.0, 9.0
# ...and beyond which a row's label is worth asking for, however sure the head is.
STRANGE = 3.0
STRANGENESS = 0.3


class Ruling(NamedTuple):
    score: Any
    attack_class: Any
    doubt: Any
    """How much the row's label would teach."""


def has_seen_enough(memory: Memory, normal: Moments) -> jax.Array:
    usual = (normal.standardise(memory.rows.numeric) ** 2).sum(axis=1) < normal.usual_distance()
    return (usual & (memory.rows.label != UNKNOWN)).sum() >= ENOUGH_ORDINARY


def by_head(
    ratio: jax.Array,
    logits: tuple[jax.Array, jax.Array],
    trust: jax.Array,
    memory: Memory,
    moments: Moments,
    standard: jax.Array,
    codes: jax.Array,
) -> Ruling:
    odds, classes = logits
    kept = memory.rows
    known = moments.standardise(kept.numeric)
    offset = (known**2).sum(axis=1) + OUT_OF_REACH * (kept.label == UNKNOWN)
    distances = (standard**2).sum(axis=1)[:, None] - 2 * standard @ known.T + offset
    distance, neighbour = nearest(distances + category_distance(codes, kept.codes))

    # A late label excuses only its own hosts, which is the work of the pinned lessons.
    vouches = (kept.label == BENIGN) & ((memory.key == INLINE) | (kept.hosts == 0).all(axis=1))
    excused = trust & (odds < 0) & vouches[neighbour]
    # The stronger an anomaly, the closer a benign example must be to excuse it.
    score = jnp.where(excused, ratio * jnp.sqrt(jnp.minimum(distance / EXCUSES, 1)), ratio)
    chance = jax.nn.sigmoid(odds)
    score = jnp.where(trust & (distance < ACCUSES), jnp.maximum(score, 2 * chance), score)

    taught = jnp.any(kept.attack_class[:, None] == np.arange(CLASS_SLOTS), axis=0)
    matches = (odds > 0) & (distance < NAMES) & (kept.attack_class[neighbour] != NO_CLASS)
    likely = jnp.where(matches, jnp.where(taught, classes, -jnp.inf).argmax(axis=1), NO_CLASS)
    return Ruling(
        score, likely, jnp.minimum(chance, 1 - chance) + STRANGENESS * distance / (distance + STRANGE)
    )


def by_lessons(ruling: Ruling, label: jax.Array, attack_class: jax.Array) -> Ruling:
    score = jnp.where(label == BENIGN, ruling.score / (1 + ruling.score), ruling.score)
    score = jnp.where(label == ATTACK, jnp.maximum(score, 2), score)
    likely = jnp.where((label == ATTACK) & (attack_class != NO_CLASS), attack_class, ruling.attack_class)
    return ruling._replace(score=score, attack_class=likely)
