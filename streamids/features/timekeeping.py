"""A clock for each sensor on a stream, so that no host's context runs on another sensor's times.

Records do not say which sensor wrote them, so a flow belongs to the clock that its time is near.
Times that are near none start a new clock, once enough flows agree on them. The old clock is kept,
because only later flows can tell a silence, which ends it, from a second sensor, which does not.
"""

from functools import partial

import jax
import jax.numpy as jnp

from streamids.features.clock import CLOCKS, MOST, Clock, Clocks, Timing
from streamids.features.clock_faults import fault_of
from streamids.features.frozen_time import Repeats, follow_repeats
from streamids.features.sequence import first_least, in_sequence, row_at, with_row
from streamids.features.ticks import DAY, HOUR, MINUTE, Stamp, in_ticks

_NEAR = in_ticks(15 * MINUTE)
_FURTHEST_AHEAD = in_ticks(HOUR)
_LONGEST_GAP = in_ticks(DAY)
_AGREEING_FLOWS = 32


def keep_time(state: Clocks, stamps: Stamp, count: jax.Array) -> tuple[Clocks, Timing]:
    def step(index: jax.Array, carry: tuple[Clocks, jax.Array]) -> tuple[Clocks, jax.Array]:
        before, timings = carry
        stamp = Stamp(*(row_at(column, index) for column in stamps))
        after, timing = _tick(before, stamp)
        kept = jax.tree.map(lambda new, old: jnp.where(stamp.usable > 0, new, old), after, before)
        timing = timing._replace(now=kept.now, fault=timing.fault * stamp.usable)
        return kept, with_row(timings, index, jnp.hstack(timing))

    scalars = len(Timing._fields) - 2
    blank = jnp.zeros((len(stamps.end), scalars + 2 * CLOCKS), jnp.int32)
    state, timings = in_sequence(count, step, (state, blank))
    timing = Timing(*timings.T[:scalars], *jnp.split(timings[:, scalars:], 2, axis=1))
    return state, timing._replace(believed=timing.believed > 0)


def _tick(state: Clocks, stamp: Stamp) -> tuple[Clocks, Timing]:
    every = Clock(*state.clocks.T)
    chosen, is_near = _choose(every, Repeats(*state.repeats.T), stamp)
    was, repeated = Clock(*row_at(state.clocks, chosen)), Repeats(*row_at(state.repeats, chosen))
    move = _agreed_move(was, stamp.end)
    repeats = jax.tree.map(partial(jnp.where, is_near), follow_repeats(repeated, stamp, move), repeated)
    frozen = is_near & (repeats.estimate > 0)
    end, move = jnp.where(frozen, was.sensor, stamp.end), jnp.where(frozen, 0, move)

    outliers = jnp.where(is_near, state.outliers, _vote(state.outliers, end))
    is_first = was.unused == MOST
    jumps = ~_within(move, _NEAR) & ~is_first
    starts = is_first | jumps | (outliers[1] >= 2 * _AGREEING_FLOWS)
    # A long silence counts as one day, and a step back as no time.
    passed = jnp.where(starts & ~jumps, 0, jnp.clip(move, 0, _LONGEST_GAP))
    passed = jnp.where(frozen, jnp.minimum(repeats.estimate - repeated.estimate, _LONGEST_GAP), passed)
    every = every._replace(idle=jnp.minimum(every.idle + jnp.maximum(passed - was.idle, 0), MOST))

    # A new clock takes the place of the one longest unused, and runs on from it, as rows may refer to it.
    own = jnp.where(starts, first_least(-every.unused), chosen)
    sensor = jnp.where(starts & ~jumps, end, was.sensor + move)
    age = jnp.minimum(was.age + passed, MOST)
    clock = Clock(
        now=jnp.where(starts, row_at(every.now + every.idle, own), was.now + passed),
        sensor=sensor,
        last=end,
        second_last=jnp.where(starts & ~jumps, end, was.last),
        idle=jnp.where(starts | (passed > 0), 0, was.idle),
        unused=0,
        flows=jnp.where(starts, 0, jnp.minimum(was.flows + is_near, MOST)),
        age=age,
        parent=jnp.where(starts, chosen, was.parent),
        inherited_age=jnp.where(starts, age, was.inherited_age),
        minute=jnp.where(starts | is_near, stamp.minute, was.minute),
    )
    clocks = with_row(jnp.stack(_others(every, chosen, clock, starts), axis=1), own, jnp.stack(clock))
    every, lead = Clock(*clocks.T), end - sensor
    # On a sparse stream the clock moves in long strides, and lags by two of them.
    believed = (lead >= -_LONGEST_GAP) & (lead <= _FURTHEST_AHEAD + 4 * passed)
    lead = jnp.clip(lead, -_LONGEST_GAP, 3 * _LONGEST_GAP)
    jumped = (stamp.minute - was.minute) * jumps
    fault = fault_of(jumped, own, every.flows, every.idle, every.minute, repeats)
    timing = Timing(
        own, clock.now + lead, jnp.maximum(age + lead, 0), believed, *fault, every.now, every.idle
    )
    return Clocks(clocks, with_row(state.repeats, own, jnp.stack(repeats)), outliers * ~starts), timing


def _choose(every: Clock, repeats: Repeats, stamp: Stamp) -> tuple[jax.Array, jax.Array]:
    """The latest used of the clocks that the flow is near, or else the closest of those that still run."""
    lead, exists = stamp.end - every.sensor, every.unused < MOST
    near = exists & (_within(lead, _NEAR) | (stamp.start == repeats.start))
    running = (every.unused == 0) | (every.flows >= _AGREEING_FLOWS)
    distance = jnp.where(running, jnp.abs(lead >> 2), MOST)
    is_near = near.any()
    return first_least(jnp.where(is_near, jnp.where(near, every.unused, MOST), distance)), is_near


def _agreed_move(clock: Clock, end: jax.Array) -> jax.Array:
    """Forward to a time that three flows in a row have reached, or back if all are over a day behind."""
    leads = jnp.stack([end, clock.last, clock.second_last]) - clock.sensor
    return jnp.where(leads.max() < -_LONGEST_GAP, leads.max(), jnp.maximum(leads.min(), 0))


def _vote(outliers: jax.Array, end: jax.Array) -> jax.Array:
    """Boyer and Moore's majority vote. Agreement counts double, so that one of two equal sensors wins."""
    time, votes = outliers
    agrees = _within(end - time, _NEAR) | (votes == 0)
    return jnp.stack([jnp.where(agrees, end, time), votes + jnp.where(agrees, 2, -1)])


def _others(every: Clock, chosen: jax.Array, clock: Clock, starts: jax.Array) -> Clock:
    """What one clock's flow changes in the rest."""
    # If a parent goes on running, its child was another sensor, which has been watched for less long.
    disowned = every.inherited_age * ((every.parent == chosen) & (clock.flows >= _AGREEING_FLOWS))
    return every._replace(
        unused=jnp.where(every.unused < MOST - 1, every.unused + 1, every.unused),
        flows=every.flows * ~starts,
        age=every.age - disowned,
        inherited_age=(every.inherited_age - disowned) * ~starts,
    )


def _within(ticks: jax.Array, limit: int) -> jax.Array:
    return (ticks >= -limit) & (ticks <= limit)
