"""A hash table of fixed size, which flows read and update one after another.

A key may lie in any of the four rows of one bucket. A new key takes the row that is least worth
keeping, so a flood of keys that are seen once churns one row of each bucket and spares the rest.
Keys of flows that come from outside have a quarter of the buckets to themselves, and so can
never displace what is known about home hosts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from streamids.features.clock import CLOCKS, Timing
from streamids.features.sequence import first_least, in_sequence, row_at, with_row
from streamids.features.ticks import TICKS_PER_SECOND

WAYS = 4
VALUES = 6
NEGLIGIBLE = 1e-4
# A row is a tag, the time of its latest flow, and the bits of its float32 values.
ROW = 2 + VALUES
# A tag is a key's hash. The bucket implies its top bits, so these say which clock the time is by.
_HASH_BITS = 30
_HASH_MASK = (1 << _HASH_BITS) - 1
_NEVER = 1e9
_CLOCK_LAG = 60 * TICKS_PER_SECOND
_Carry = tuple[jax.Array, jax.Array, jax.Array]
_LOWEST = np.iinfo(np.int32).min

Update = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]
"""From a key's values, the seconds since its latest flow and this flow's inputs, to new values."""

Sums = dict[str, tuple[jax.Array, float]]
"""By name: what each flow adds, and the seconds in which that loses half its weight."""


class Visits(NamedTuple):
    """What is the same for every table, per flow."""

    timing: Timing
    from_home: jax.Array
    usable: jax.Array
    size: jax.Array


class Seen(NamedTuple):
    values: list[jax.Array]
    """With each flow counted in."""
    gap: jax.Array
    """Seconds since the key's latest flow: negative for a late flow, and huge for a new key."""

    @property
    def new(self) -> jax.Array:
        return self.gap >= _NEVER

    def faded(self, half_life: float) -> jax.Array:
        """How much of the key's last sighting has faded. Decayed sums of this count distinct keys."""
        return 1 - jnp.exp2(-jnp.maximum(self.gap, 0) / half_life)


@dataclass(frozen=True)
class Table:
    buckets: int
    """At most 16,384."""
    retention: float
    """Seconds for which an idle key is favoured, for each doubling of its first value."""

    def empty(self) -> NDArray[np.int32]:
        # Writes that must not be kept go to an extra bucket, which saves a branch.
        return np.zeros((self.buckets + 1, WAYS, ROW), np.int32)

    def add(
        self, rows: jax.Array, visits: Visits, key: Sequence[jax.Array], sums: Sums
    ) -> tuple[jax.Array, Seen, dict[str, jax.Array]]:
        """Add each flow to its key's sums, and give their totals by name."""
        terms = [*sums.values()]
        terms += terms[-1:] * (VALUES - len(terms))
        inputs, half_lives = zip(*terms, strict=True)
        rows, seen = self.visit(rows, visits, key, _decayed_sums(*half_lives), inputs)
        return rows, seen, dict(zip(sums, seen.values, strict=False))

    def visit(
        self,
        rows: jax.Array,
        visits: Visits,
        key: Sequence[jax.Array],
        update: Update,
        inputs: Sequence[jax.Array],
    ) -> tuple[jax.Array, Seen]:
        hashed = _hash(key)
        place = self._bucket_of(hashed, visits)
        # A flow whose time is not believed reads its row, and leaves it as it was.
        target = jnp.where(visits.timing.believed, place, self.buckets)
        # Zero marks an empty row.
        tag = jnp.maximum(hashed & _HASH_MASK, 1).astype(jnp.int32)
        timing = visits.timing
        present = timing.now + timing.idle
        given = jnp.stack([column.astype(jnp.float32) for column in inputs], axis=1)

        def step(index: jax.Array, carry: _Carry) -> _Carry:
            rows, bucket, results = carry
            own_tag, clock, time, nows = (
                row_at(column, index) for column in (tag, timing.clock, timing.time, present)
            )
            ages, matches = _ages(bucket, nows), bucket[:, 0] & _HASH_MASK == own_tag
            way = self._choose(bucket, matches, ages)
            row, age, lag = row_at(bucket, way), row_at(ages, way), row_at(nows, clock) - time
            found = row[0] & _HASH_MASK == own_tag
            # A row's time that lies well ahead of its clock was wrong.
            wrong = (age < -_CLOCK_LAG) & (age < lag)
            elapsed = jnp.where(wrong, jnp.minimum(-lag, 0), age - lag)
            gap = jnp.where(found, elapsed / TICKS_PER_SECOND, _NEVER)
            values = jnp.where(found, lax.bitcast_convert_type(row[2:], jnp.float32), 0)
            values = update(values, gap, row_at(given, index))
            latest = time - jnp.where(found, jnp.minimum(elapsed, 0), 0)
            bits = lax.bitcast_convert_type(values, jnp.int32)
            row = jnp.concatenate([(own_tag | clock << _HASH_BITS)[None], latest[None], bits])
            corner = (row_at(target, index), way, 0)
            rows = lax.dynamic_update_slice(rows, row[None, None], corner, allow_negative_indices=False)
            results = with_row(results, index, jnp.concatenate([values, gap[None]]))
            # Reading the next bucket here, after the write, spares XLA a copy of the table per flow.
            return rows, row_at(rows, row_at(place, index + 1)), results

        # The results start as a word from each of a bucket's two cache lines. The values are of no
        # use, but reading them fetches the buckets side by side, where the loop would wait for each.
        fetched = rows.at[place, 0, 0].get(mode="clip") ^ rows.at[place, WAYS // 2, 0].get(mode="clip")
        results = jnp.broadcast_to(fetched.astype(jnp.float32)[:, None], (len(tag), VALUES + 1))
        start = rows, row_at(rows, place[0]), results
        rows, _, results = in_sequence(visits.size, step, start)
        *values, gap = (results[:, column] for column in range(VALUES + 1))
        return rows, Seen(values, gap)

    def _bucket_of(self, hashed: jax.Array, visits: Visits) -> jax.Array:
        outside = self.buckets // 4
        first = jnp.where(visits.from_home, outside, 0)
        count = jnp.where(visits.from_home, self.buckets - outside, outside)
        fraction = (hashed >> 15).astype(jnp.int32)
        return jnp.where(visits.usable, first + (fraction * count >> 17), self.buckets)

    def _choose(self, bucket: jax.Array, matches: jax.Array, ages: jax.Array) -> jax.Array:
        """The row that holds the key, or else the one to give up."""
        doublings = jnp.clip((bucket[:, 2] >> 23) - 127, 0, 8)  # a float's exponent
        worth = doublings * int(self.retention * TICKS_PER_SECOND) - jnp.abs(ages)
        return first_least(jnp.where(matches, _LOWEST, jnp.where(bucket[:, 0] == 0, _LOWEST + 1, worth)))


def _ages(bucket: jax.Array, nows: jax.Array) -> jax.Array:
    """Ticks since each row's latest flow, by the clock of the sensor that saw that flow."""
    clock = lax.shift_right_logical(bucket[:, 0], _HASH_BITS)
    return lax.select_n(clock, *(jnp.broadcast_to(nows[each], WAYS) for each in range(CLOCKS))) - bucket[:, 1]


def _decayed_sums(*half_lives: float) -> Update:
    rates = -1 / np.array(half_lives, np.float32)

    def update(values: jax.Array, gap: jax.Array, inputs: jax.Array) -> jax.Array:
        # The floor keeps clear of subnormal numbers, which are slow.
        fade = jnp.exp2(jnp.maximum(jnp.abs(gap) * rates, -30))
        total = jnp.where(gap < 0, values + inputs * fade, values * fade + inputs)
        return jnp.where(total < NEGLIGIBLE, 0, total)

    return update


def _hash(parts: Sequence[jax.Array]) -> jax.Array:
    mixed = jnp.asarray(0x9E3779B9, jnp.uint32)
    for part in parts:
        mixed = mixed ^ part.astype(jnp.uint32)
        mixed = (mixed ^ (mixed >> 16)) * np.uint32(0x85EBCA6B)
        mixed = (mixed ^ (mixed >> 13)) * np.uint32(0xC2B2AE35)
        mixed = mixed ^ (mixed >> 16)
    return mixed
