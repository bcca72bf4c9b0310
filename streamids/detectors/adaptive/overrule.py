"""How labels overrule the label-free score.

They speak only for traffic near something that was labelled. Everything else keeps its label-free
verdict, so labelling one kind of attack cannot hide another. Scores here have a threshold of 1.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from streamids.detectors.adaptive.memory import INLINE, Labelled
from streamids.detectors.adaptive.nearest import OUT_OF_REACH, category_distance, nearest
from streamids.detectors.adaptive.standardise import Moments
from streamids.features.space import NO_CLASS
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

# Analysts label alerts. The head has no say until it has also been told about this many ordinary rows.
ENOUGH_ORDINARY = 20
# Squared distances from the nearest labelled row, within which the head may name a class, excuse
# an anomaly, and flag what the label-free half passes.
NAMES, EXCUSES, ACCUSES = 9.0, 16.0, 30.0
# Any benign example excuses a weak anomaly within this distance, and a stronger one closer in.
CLOSE = 9.0
# A benign example that was itself an anomaly excuses up to this multiple of its own score.
LEEWAY = 1.3
# A label is worth more if its row is unlike any labelled one, or if the two halves disagree on it.
STRANGE, STRANGENESS, DISPUTE = 3.0, 0.3, 0.15


class Ruling(NamedTuple):
    score: Any
    attack_class: Any
    doubt: Any
    """How much the row's label would teach."""


def has_seen_enough(kept: Labelled, normal: Moments) -> jax.Array:
    usual = (normal.standardise(kept.rows.numeric) ** 2).sum(axis=1) < normal.usual_distance()
    return (usual & (kept.rows.label != UNKNOWN)).sum() >= ENOUGH_ORDINARY


def by_novelty(novelty: jax.Array, ask_ordinary: Any = False) -> Ruling:
    doubt = 0.2 * jnp.where(ask_ordinary, novelty < 1, novelty / (1 + novelty))
    return Ruling(novelty, jnp.full(len(novelty), NO_CLASS), doubt)


def nearest_labelled(kept: Labelled, moments: Moments, standard: Any, codes: Any) -> tuple[Any, Labelled]:
    known = moments.standardise(kept.rows.numeric)
    offset = (known**2).sum(axis=1) + OUT_OF_REACH * (kept.rows.label == UNKNOWN)
    distances = (standard**2).sum(axis=1)[:, None] + (-2 * standard) @ known.T + offset
    distance, which = nearest(distances + category_distance(codes, kept.rows.codes))
    return distance, kept.take(which)


def by_head(novelty: Any, logits: Any, distance: Any, neighbour: Labelled) -> Ruling:
    odds, classes = logits
    chance = jax.nn.sigmoid(odds)
    # A late label excuses only its own hosts, which is the work of the pinned lessons.
    general = (neighbour.key == INLINE) | (neighbour.rows.hosts == 0).all(axis=1)
    excused = (odds < 0) & (neighbour.rows.label == BENIGN) & general & (distance < EXCUSES)
    discount = jnp.sqrt(jnp.minimum(distance / CLOSE, 1)) / jnp.maximum(LEEWAY * neighbour.novelty, 1)
    score = jnp.where(excused, novelty * discount, novelty)
    score = jnp.where(distance < ACCUSES, jnp.maximum(score, 2 * chance), score)

    matches = (odds > 0) & (distance < NAMES) & (neighbour.rows.attack_class != NO_CLASS)
    doubt = jnp.minimum(chance, 1 - chance) + STRANGENESS * distance / (distance + STRANGE)
    doubt += DISPUTE * ((score >= 1) & (odds < 0))
    _, likeliest = nearest(classes.max(axis=1, keepdims=True) - classes)
    return Ruling(score, jnp.where(matches, likeliest, NO_CLASS), doubt)


def by_lessons(ruling: Ruling, label: jax.Array, attack_class: jax.Array) -> Ruling:
    wrong = (label != UNKNOWN) & ((ruling.score >= 1) != (label == ATTACK))
    score = jnp.where(wrong, jnp.where(label == ATTACK, 2, 0.5), ruling.score)
    likely = jnp.where((label == ATTACK) & (attack_class != NO_CLASS), attack_class, ruling.attack_class)
    return ruling._replace(score=score, attack_class=likely)
