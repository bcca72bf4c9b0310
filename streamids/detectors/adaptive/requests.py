"""Which labels to ask for."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from streamids.detectors.contract import CHUNK
from streamids.detectors.noise import uniform

# Unspent budget is saved, up to this many chunks' worth, for the moment when traffic changes.
SAVED_CHUNKS = 50
# The most that one chunk may spend, in chunks' worth: its doubtful rows tend to be alike.
BURST_CHUNKS = 4
WORTH_ASKING = 0.1


def choose(
    credit: jax.Array, budget: float, doubt: jax.Array, seed: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Return the credit left and the rows requested. Requests never run ahead of the budget."""
    income = budget * CHUNK
    full = max(SAVED_CHUNKS * income, 1)
    credit = jnp.minimum(credit + income, full)
    burst = max(BURST_CHUNKS * income, 1)
    chance = uniform(seed, (CHUNK,), 1)
    # Some requests ignore doubt, to find what the model is sure of and wrong about.
    spare = jnp.where(credit + income > full, max(income, 1), income * (uniform(seed, (), 2) < 0.25))
    blind = (uniform(seed, (), 3) < 0.5) & (spare > 0) & (chance == chance.max())
    rank = _rank(doubt + 1e-5 * chance + 2 * blind, min(math.ceil(burst), CHUNK))
    bar = WORTH_ASKING * jnp.sqrt(1 + rank / max(income, 1)) * (1.5 - credit / full)
    affordable = rank < jnp.minimum(jnp.floor(credit), burst)
    requested = affordable & ((doubt > bar) | (rank < spare))
    return credit - requested.sum(), requested


def _rank(values: jax.Array, count: int) -> jax.Array:
    """0 for the largest, with no two alike. All but the `count` largest get `count`."""
    return jnp.full(len(values), count).at[lax.top_k(values, count)[1]].set(jnp.arange(count))
