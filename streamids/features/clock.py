"""The state of a stream's clocks, and what they say of each flow. `timekeeping` moves them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from streamids.features.frozen_time import Repeats
from streamids.features.ticks import TICKS_PER_SECOND

CLOCKS = 4
# Counters stop here, well short of wrapping around.
MOST = 2**30


class Clock(NamedTuple):
    """Integers: of one clock, or with an entry for each. Times are in ticks."""

    now: Any
    """It starts at 0, and only goes forward."""
    sensor: Any
    """The sensor's time at `now`."""
    last: Any
    second_last: Any
    """The sensor's times for its last two flows."""
    idle: Any
    """Time that has passed on other clocks since this one moved."""
    unused: Any
    """Flows since its last one, or MOST if it has had none."""
    flows: Any
    """Its flows since any clock last started."""
    age: Any
    """For how long its sensor has been watched."""
    parent: Any
    inherited_age: Any
    """The clock that the newest one took over from, and the age that it began with."""
    minute: Any
    """Of its last flow, since the epoch."""


class Clocks(NamedTuple):
    clocks: Any
    """[CLOCKS, fields of Clock]"""
    repeats: Any
    """[CLOCKS, fields of Repeats]"""
    outliers: Any
    """The likeliest time among flows that are near no clock, and its lead in votes."""

    @property
    def now(self) -> jax.Array:
        return jnp.asarray(Clock(*self.clocks.T).now)


class Timing(NamedTuple):
    """Per flow. Times are in ticks."""

    clock: jax.Array
    time: jax.Array
    """When the flow ended, by its clock."""
    age: jax.Array
    """From its sensor's first flow to this one."""
    believed: jax.Array
    """False for a time far from every clock: it is wild, or the first after a long silence."""
    fault: jax.Array
    fault_minutes: jax.Array
    now: jax.Array
    idle: jax.Array
    """[flows, CLOCKS], as is `now`."""

    @property
    def age_seconds(self) -> jax.Array:
        return self.age / TICKS_PER_SECOND


def new_clocks() -> Clocks:
    clocks = np.zeros((CLOCKS, len(Clock._fields)), np.int32)
    clocks[:, Clock._fields.index("unused")] = MOST
    return Clocks(clocks, np.zeros((CLOCKS, len(Repeats._fields)), np.int32), np.zeros(2, np.int32))
