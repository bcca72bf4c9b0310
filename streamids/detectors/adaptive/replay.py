"""Training the head on new labels, mixed with remembered ones so that it does not forget."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from streamids.detectors.adaptive.head import Head, embed, losses
from streamids.detectors.adaptive.memory import Labelled, Memory
from streamids.detectors.adaptive.standardise import Moments
from streamids.detectors.contract import CHUNK, FREE_LABELS
from streamids.detectors.noise import uniform
from streamids.formats.records import UNKNOWN

BATCH = 128
# A row with a larger loss is a mistake, or nearly one.
HARD = 0.3
# Labels this few in a chunk are all remembered. Of more, about this many hard and easy ones are.
FEW, KEPT_HARD, KEPT_EASY = 8, 16, 4
STEPS_AT_FIRST, STEPS_IF_HARD = 30, 8
# Width of the noise on each training row, in standard deviations.
JITTER = 0.1


def study(
    head: Head,
    memory: Memory,
    moments: Moments,
    slots: tuple[int, ...],
    new: Labelled,
    logits: Any,
    seed: jax.Array,
    *,
    misjudged: Any = False,
    stored: Any = False,
) -> tuple[Head, Memory]:
    """Learn a chunk for which the head gave `logits`. Rows that are `stored` are in the memory already.

    The effort follows the surprise: a chunk full of labels that the head got right costs no step.
    """
    labelled = new.rows.label != UNKNOWN
    hard = losses(logits, new.rows.label, new.rows.attack_class) > HARD
    telling = labelled & (hard | misjudged)
    young, few = memory.filled < FREE_LABELS, labelled.sum() <= FEW
    share = jnp.where(telling, KEPT_HARD / telling.sum(), KEPT_EASY / labelled.sum())
    chosen = labelled & (young | few | (uniform(seed, (CHUNK,), 4) < share))
    memory = memory.admit(new, chosen & jnp.logical_not(stored), seed)

    def step(number: jax.Array, head: Head) -> Head:
        draw = seed + 977 * number.astype(jnp.uint32)
        replayed = (uniform(draw, (BATCH,), 6) * memory.filled).astype(jnp.int32)
        fresh = _padded(jnp.where(number == 0, labelled, chosen))
        batch = jax.tree.map(
            lambda own, kept: jnp.where(fresh, _padded(own).T, kept[replayed].T).T, new.rows, memory.kept.rows
        )
        standard = moments.standardise(batch.numeric) + JITTER * (uniform(draw, batch.numeric.shape, 7) - 0.5)
        return head.step(embed(standard, batch.codes, slots), batch.label, batch.attack_class)

    steps = jnp.where(young & ~few, STEPS_AT_FIRST, jnp.where(hard.any(), STEPS_IF_HARD, few))
    return lax.fori_loop(0, steps, step, head), memory


def _padded(column: jax.Array) -> jax.Array:
    return jnp.pad(column, [(0, BATCH - CHUNK)] + [(0, 0)] * (column.ndim - 1))
