"""How evenly a client calls one server's port, in timing and in size."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

# Flows closer together than this are one call: a page's connections, or a request and its reply.
SAME_CALL = 2.0
_CALLS_AVERAGED = 24
# Without a limit, a busy channel would score as a beacon however slight its evenness.
_MOST_CALLS = 250
# A first call that is later than the present by more than this was given another sensor's age.
_LATEST_FLOW = 3600.0


class Rhythm(NamedTuple):
    """Pauses and sizes are averaged as logarithms, so a spread is relative: 0.1 is about 10%."""

    calls: jax.Array
    pause: jax.Array
    pause_spread: jax.Array
    size: jax.Array
    size_spread: jax.Array
    began: jax.Array
    """The sensor's age at the first call."""

    @property
    def regularity(self) -> jax.Array:
        """From 0, for calls at random times or too few to tell, to 1 for clockwork."""
        evidence = jnp.maximum(self.calls - 2, 0)
        return jnp.clip(1 - self.pause_spread, 0, 1) * evidence / (evidence + 3)

    @property
    def new_regular_calls(self) -> jax.Array:
        """The number of calls, weighted by their evenness.

        It is capped at the calls that would have fitted between the sensor's first flow and this
        channel's, so a poller that was there from the start scores 0.
        """
        not_made = self.began / jnp.exp(self.pause)
        # Pauses at random have a spread of about 1, and those with 50% jitter one of about 0.3.
        timed = _within(self.pause_spread, 0.35, 0.6) * _within(self.size_spread, 0.2, 0.55)
        # One of several partitions sees only some calls, so pauses are uneven there; sizes still count.
        evenness = jnp.maximum(timed, 0.3 * _within(self.size_spread, 0.08, 0.2))
        return jnp.clip(jnp.minimum(self.calls, not_made) - 4, 0, _MOST_CALLS) * evenness


def _within(spread: jax.Array, full: float, none: float) -> jax.Array:
    return jnp.clip((none - spread) / (none - full), 0, 1)


def follow_rhythm(values: jax.Array, gap: jax.Array, inputs: jax.Array) -> jax.Array:
    """The inputs are the logarithm of the bytes sent, and the sensor's age."""
    was = Rhythm(*values)
    pause, (size, age) = jnp.log(jnp.maximum(gap, SAME_CALL)), inputs

    def mean(old: jax.Array, new: jax.Array, samples: jax.Array) -> jax.Array:
        return jnp.where(samples > 0, old + (new - old) / jnp.clip(samples, 1, _CALLS_AVERAGED), old)

    is_call, has_size = gap >= SAME_CALL, size > 0
    calls = was.calls + is_call
    return jnp.stack(
        Rhythm(
            calls,
            mean(was.pause, pause, (calls - 1) * is_call),
            mean(was.pause_spread, jnp.abs(pause - was.pause), (calls - 2) * is_call),
            mean(was.size, size, calls * has_size),
            mean(was.size_spread, jnp.abs(size - was.size), (calls - 1) * has_size),
            jnp.where((was.calls > 0) & (was.began <= age + _LATEST_FLOW), was.began, age),
        )
    )
