"""The three threshold rules of Nixon, Sedky and Hassan (2020).

Each takes the threshold so far and one tested chunk, and returns the next threshold.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

NATD_DECAY = 0.9
SAT_STEP = 0.001


class Tested(NamedTuple):
    errors: jax.Array
    normal: jax.Array
    attack: jax.Array
    beta: float


def nat(threshold: jax.Array, chunk: Tested) -> jax.Array:
    """The largest error ever seen on a normal record. One outlier raises it for good."""
    return jnp.maximum(threshold, _largest_normal(chunk))


def natd(threshold: jax.Array, chunk: Tested) -> jax.Array:
    """As NAT, but it decays in each chunk that does not raise it, even one with no normal record."""
    largest = _largest_normal(chunk)
    return jnp.where(largest > threshold, largest, threshold * NATD_DECAY)


def sat(threshold: jax.Array, chunk: Tested) -> jax.Array:
    """Step down from the normal errors' mean + 3 deviations to their mean; keep the first best.

    A candidate is judged as it will be used, times beta. Otherwise it would stop just below an
    attack's error, and beta would then lift it over that attack.
    """
    reach = 3 * jnp.std(chunk.errors, where=chunk.normal)
    top = jnp.mean(chunk.errors, where=chunk.normal) + reach
    # Accuracy changes only at a step that flags another row, so only those steps are tried.
    flagged_from = jnp.maximum(jnp.ceil((top - chunk.errors / chunk.beta) / SAT_STEP), 0)
    steps = jnp.append(jnp.where(flagged_from * SAT_STEP <= reach, flagged_from, 0), 0)
    gain = (flagged_from <= steps[:, None]) @ (chunk.attack.astype(jnp.float32) - chunk.normal)
    best = jnp.min(jnp.where(gain == gain.max(), steps, jnp.inf))
    return jnp.where(chunk.normal.any(), top - best * SAT_STEP, threshold)


def _largest_normal(chunk: Tested) -> jax.Array:
    return jnp.max(chunk.errors, where=chunk.normal, initial=0)
