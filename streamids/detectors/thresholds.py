"""The three threshold rules of Nixon, Sedky and Hassan (2020).

Each takes the threshold so far and one chunk's reconstruction errors, with masks of its normal
and attack rows, and returns the next threshold.
"""

import jax
import jax.numpy as jnp

NATD_DECAY = 0.9
SAT_STEP = 0.001


def nat(threshold: jax.Array, errors: jax.Array, normal: jax.Array, attack: jax.Array) -> jax.Array:
    """The largest error ever seen on a normal record. One outlier raises it for good."""
    return jnp.maximum(threshold, _largest(errors, normal))


def natd(threshold: jax.Array, errors: jax.Array, normal: jax.Array, attack: jax.Array) -> jax.Array:
    """As NAT, but it decays in each chunk that does not raise it, even one with no normal record."""
    largest = _largest(errors, normal)
    return jnp.where(largest > threshold, largest, threshold * NATD_DECAY)


def sat(threshold: jax.Array, errors: jax.Array, normal: jax.Array, attack: jax.Array) -> jax.Array:
    """Step down from the normal errors' mean + 3 deviations to their mean; keep the first best.

    Accuracy changes only at a step that flags another row, so only those steps are tried.
    """
    mean = jnp.mean(errors, where=normal)
    reach = 3 * jnp.std(errors, where=normal)
    top = mean + reach
    flagged_from = jnp.maximum(jnp.ceil((top - errors) / SAT_STEP), 0)
    steps = jnp.append(jnp.where(flagged_from * SAT_STEP <= reach, flagged_from, 0), 0)
    gain = (flagged_from <= steps[:, None]) @ (attack.astype(jnp.float32) - normal)
    best = jnp.min(jnp.where(gain == gain.max(), steps, jnp.inf))
    return jnp.where(normal.any(), top - best * SAT_STEP, threshold)


def _largest(errors: jax.Array, normal: jax.Array) -> jax.Array:
    return jnp.max(errors, where=normal, initial=0)
