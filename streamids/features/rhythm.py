"""How evenly a client calls one server's port, in timing and in size."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

# Flows closer together than this are one call: a page's connections, or a request and its reply.
_SAME_CALL = 2.0
_MEMORY = 16


class Rhythm(NamedTuple):
    calls: jax.Array
    pause: jax.Array
    """The mean of the logarithm of the seconds between calls."""
    pause_spread: jax.Array
    size: jax.Array
    """The mean of the logarithm of the bytes sent."""
    size_spread: jax.Array
    flows: jax.Array

    @property
    def regularity(self) -> jax.Array:
        """From 0, for calls at random times or too few to tell, to 1 for clockwork."""
        evidence = jnp.maximum(self.calls - 2, 0)
        return jnp.clip(1 - self.pause_spread, 0, 1) * evidence / (evidence + 3)

    @property
    def beats(self) -> jax.Array:
        steady = jnp.clip(2 - 3 * self.pause_spread, 0, 1) * jnp.clip(2 - 5 * self.size_spread, 0, 1)
        return jnp.maximum(self.calls - 4, 0) * steady


def follow_rhythm(values: jax.Array, gap: jax.Array, inputs: jax.Array) -> jax.Array:
    was = Rhythm(*values)
    pause, size = jnp.log(jnp.maximum(gap, _SAME_CALL)), inputs[0]

    def mean(old: jax.Array, new: jax.Array, samples: jax.Array) -> jax.Array:
        return jnp.where(samples > 0, old + (new - old) / jnp.clip(samples, 1, _MEMORY), 0)

    calls = was.calls + 1
    now = Rhythm(
        calls,
        mean(was.pause, pause, calls - 1),
        mean(was.pause_spread, jnp.abs(pause - was.pause), calls - 2),
        mean(was.size, size, calls),
        mean(was.size_spread, jnp.abs(size - was.size), calls - 1),
        was.flows + 1,
    )
    return jnp.where(gap >= _SAME_CALL, jnp.stack(now), values)
