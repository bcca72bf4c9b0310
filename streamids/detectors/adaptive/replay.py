"""Training the head on new labels, mixed with remembered ones so that it does not forget."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from streamids.detectors.adaptive.head import Head, embed, losses
from streamids.detectors.adaptive.memory import Memory
from streamids.detectors.adaptive.standardise import Moments
from streamids.detectors.contract import CHUNK, FREE_LABELS
from streamids.detectors.noise import uniform
from streamids.formats.records import UNKNOWN

BATCH = 128
# A row with a larger loss is a mistake, or nearly one.
HARD = 0.3
# Of a chunk's labelled rows, about this many are remembered.
KEPT_HARD, KEPT_EASY = 16, 4
STEPS_AT_FIRST, STEPS_IF_HARD = 30, 8
# Width of the noise on replayed rows, in standard deviations.
JITTER = 0.1


def study(
    head: Head,
    memory: Memory,
    moments: Moments,
    slots: tuple[int, ...],
    rows: Any,
    keys: jax.Array | None,
    logits: tuple[jax.Array, jax.Array],
    seed: jax.Array,
) -> tuple[Head, Memory]:
    """Learn a chunk of rows on their log scale, for which the head gave `logits`.

    The effort follows the surprise: a chunk full of labels that the head got right costs no step.
    """
    labelled = rows.label != UNKNOWN
    hard = losses(logits, rows.label, rows.attack_class) > HARD
    young, few = memory.filled < FREE_LABELS, labelled.sum() <= 2 * KEPT_EASY
    share = jnp.where(hard, KEPT_HARD / hard.sum(), KEPT_EASY / labelled.sum())
    chosen = labelled & (young | few | (uniform(seed, (CHUNK,), 4) < share))
    memory = memory.admit(rows, keys, chosen, seed)

    def step(number: jax.Array, head: Head) -> Head:
        draw = seed + 977 * number.astype(jnp.uint32)
        replayed = (uniform(draw, (BATCH,), 6) * memory.filled).astype(jnp.int32)
        fresh = _padded(jnp.where(number == 0, labelled, chosen))
        batch = jax.tree.map(
            lambda new, kept: jnp.where(fresh, _padded(new).T, kept[replayed].T).T, rows, memory.rows
        )
        standard = moments.standardise(batch.numeric) + JITTER * (uniform(draw, batch.numeric.shape, 7) - 0.5)
        return head.step(embed(standard, batch.codes, slots), batch.label, batch.attack_class)

    steps = jnp.where(young & ~few, STEPS_AT_FIRST, jnp.where(hard.any(), STEPS_IF_HARD, few))
    return lax.fori_loop(0, steps, step, head), memory


def _padded(column: jax.Array) -> jax.Array:
    return jnp.pad(column, [(0, BATCH - CHUNK)] + [(0, 0)] * (column.ndim - 1))
