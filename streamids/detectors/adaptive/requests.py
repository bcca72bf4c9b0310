"""Which labels to ask for."""

import jax
import jax.numpy as jnp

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
    chance = uniform(seed, (CHUNK,), 1)
    # Some requests ignore doubt, to find what the model is sure of and wrong about.
    spare = jnp.where(credit + income > full, max(income, 1), income * (uniform(seed, (), 2) < 0.25))
    blind = (uniform(seed, (), 3) < 0.5) & (spare > 0) & (chance == chance.max())
    rank = _rank(doubt + 1e-5 * chance + 2 * blind)
    bar = WORTH_ASKING * jnp.sqrt(1 + rank / max(income, 1)) * (1.5 - credit / full)
    affordable = rank < jnp.minimum(jnp.floor(credit), max(BURST_CHUNKS * income, 1))
    requested = affordable & ((doubt > bar) | (rank < spare))
    return credit - requested.sum(), requested


def _rank(values: jax.Array) -> jax.Array:
    """0 for the largest, with no two alike."""
    place = jnp.arange(len(values))
    ahead = (values > values[:, None]) | ((values == values[:, None]) & (place < place[:, None]))
    return ahead.sum(1)
