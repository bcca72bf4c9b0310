"""Which labels to ask for: uncertainty sampling against a bar that falls as unspent budget builds up.

After the variable uncertainty strategy of Žliobaitė, Bifet, Pfahringer and Holmes, "Active Learning
With Drifting Streaming Data", 2014.
"""

import math

import jax
import jax.numpy as jnp
from jax import lax

from streamids.detectors.adaptive import tuning
from streamids.detectors.contract import CHUNK
from streamids.detectors.noise import uniform


def choose(
    credit: jax.Array, budget: float, acquisition: jax.Array, key: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Return the credit left and the rows requested. Requests never run ahead of the budget."""
    income = budget * CHUNK
    full = max(tuning.SAVED_CHUNKS * income, 1)
    credit = jnp.minimum(credit + income, full)
    # The noise finds some of what the model is sure of and wrong about.
    noisy = acquisition * uniform(key, (CHUNK,), 1)
    best, places = lax.top_k(noisy, min(max(math.ceil(tuning.BURST_CHUNKS * income), 1), CHUNK))
    rank = jnp.arange(len(best))
    bar = tuning.WORTH_ASKING * jnp.sqrt(1 + rank / max(income, 1)) * (1 - (credit - rank) / full)
    asked = (rank + 1 <= credit) & ((best >= bar) | (credit - rank + income > full))
    return credit - asked.sum(), jnp.zeros(CHUNK, bool).at[places].set(asked)
