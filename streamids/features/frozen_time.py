"""An estimate of the time that passes while a sensor gives every flow the same start.

Without it, nothing in host context would fade, and every count would grow until it looked like an attack.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from streamids.features.ticks import MINUTE, TICKS_PER_SECOND, Stamp, in_ticks

# Sensors that round their times repeat them too, but not for this many flows and this long.
_LEAST_FLOWS = 100
_LEAST_TICKS = in_ticks(3 * MINUTE)
_PACE_FLOWS = 2048
_LONGEST_PAUSE = in_ticks(15 * MINUTE)


class Repeats(NamedTuple):
    start: Any
    server: Any
    """Of the clock's last flow."""
    flows: Any
    """In a row with that start."""
    estimate: Any
    """Ticks that have passed meanwhile. It is 0 unless the clock counts as frozen."""
    pace_ticks: Any
    pace_flows: Any
    """Recent time and flows, while the clock ran."""


def follow_repeats(was: Repeats, stamp: Stamp, moved: jax.Array) -> Repeats:
    """Flows are taken to keep coming at their earlier pace, or at one a second if there is none."""
    # A scan or a flood can really put thousands of flows into one rounded second, so neither counts.
    counts = stamp.worked * (stamp.server != was.server)
    same, ran = stamp.start == was.start, was.estimate == 0
    flows = jnp.minimum(was.flows * same + counts, 2**30)
    pace = (was.pace_ticks + TICKS_PER_SECOND) / (was.pace_flows + 1)
    estimate = jnp.minimum(flows * pace, 2.0**30).astype(jnp.int32)
    frozen = (flows >= _LEAST_FLOWS) & (estimate >= _LEAST_TICKS)
    pace_ticks = was.pace_ticks + jnp.clip(moved, 0, _LONGEST_PAUSE) * (ran & ~frozen)
    pace_flows = was.pace_flows + was.flows * (ran & ~same)
    halve = ((pace_flows > _PACE_FLOWS) | (pace_ticks > _PACE_FLOWS * _LONGEST_PAUSE)).astype(jnp.int32)
    return Repeats(
        stamp.start, stamp.server, flows, estimate * frozen, pace_ticks >> halve, pace_flows >> halve
    )
