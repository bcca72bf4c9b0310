"""The stream's own time, which neither disorder nor a wild timestamp can throw."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.features.sequence import in_sequence, row_at, with_row

# Times are 32-bit counts of ticks that wrap around, so only their differences mean anything.
TICKS_PER_SECOND = 16
MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
_FURTHEST_AHEAD = int(HOUR * TICKS_PER_SECOND)
_LONGEST_GAP = int(DAY * TICKS_PER_SECOND)
_LATE = int(15 * MINUTE * TICKS_PER_SECOND)
_LATE_IN_A_ROW = 32


class Timing(NamedTuple):
    """Per flow. `time` and `now` are in ticks."""

    time: jax.Array
    """When the flow ended."""
    now: jax.Array
    """The clock. It starts at 0."""
    passed: jax.Array
    """Seconds by which this flow moved the clock on."""
    believed: jax.Array
    """False for a time far from the clock: it is wild, or the first after a long silence."""

    @property
    def stream_age(self) -> jax.Array:
        """Seconds from the stream's first flow to this one."""
        age = jnp.where(self.now < -(2**30), np.iinfo(np.int32).max, jnp.maximum(self.time, 0))
        return age / TICKS_PER_SECOND


def ticks(seconds: NDArray[np.float64]) -> NDArray[np.int32]:
    bounded = np.fmin(np.fmax(seconds, 0.0), 1e17)
    return (bounded * TICKS_PER_SECOND).astype(np.int64).astype(np.int32)


def new_clock() -> NDArray[np.int32]:
    """Now; the sensor's times for now and for the last two flows; the run of late flows; and
    whether any flow has come."""
    return np.zeros(6, np.int32)


def keep_time(
    clock: jax.Array, stamps: jax.Array, usable: jax.Array, count: jax.Array
) -> tuple[jax.Array, Timing]:
    """The clock moves to a time once three flows in a row have reached it.

    It follows a long run of late flows back, since an earlier log has begun. A jump of over a day
    is taken for a fault or a change of log: forwards it counts as one day, and backwards as none.
    """

    def step(index: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        before, timings = carry
        stamp = row_at(stamps, index)
        now = before[0]
        sensor, last, second_last = (jnp.where(before[5] > 0, before[word], stamp) for word in (1, 2, 3))
        leads = stamp - sensor, last - sensor, second_last - sensor
        least = jnp.minimum(jnp.minimum(leads[0], leads[1]), leads[2])
        most = jnp.maximum(jnp.maximum(leads[0], leads[1]), leads[2])
        late = jnp.where(most < -_LATE, before[4] + 1, 0)
        move = jnp.where((most < -_LONGEST_GAP) | (late >= _LATE_IN_A_ROW), most, jnp.maximum(least, 0))
        now, sensor = now + jnp.where(move < -_LONGEST_GAP, 0, jnp.minimum(move, _LONGEST_GAP)), sensor + move
        lead = stamp - sensor
        # On a sparse stream the clock moves in long strides, and lags by two of them.
        believed = (lead >= -_LONGEST_GAP) & (lead <= _FURTHEST_AHEAD + 4 * jnp.clip(move, 0, _LONGEST_GAP))
        time = now + jnp.clip(lead, -_LONGEST_GAP, 3 * _LONGEST_GAP)
        after = jnp.where(row_at(usable, index), jnp.stack([now, sensor, stamp, last, late, 1]), before)
        return after, with_row(timings, index, jnp.stack([time, after[0], after[0] - before[0], believed]))

    clock, timings = in_sequence(count, step, (clock, jnp.zeros((len(stamps), 4), jnp.int32)))
    time, now, moved, believed = timings.T
    return clock, Timing(time, now, jnp.maximum(moved, 0) / TICKS_PER_SECOND, believed > 0)
