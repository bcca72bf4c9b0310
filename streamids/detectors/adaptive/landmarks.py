"""A memory of the kinds of normal record, and the share of recent records that match none of them.

Exploits and probes can each fit the autoencoder as well as a rare but harmless record does. What
gives them away is that they keep coming, and that normal traffic has had nothing like them. Flows
have host context to show this. A table has only the order of its records, so only tables use it.

Known weakness: new kinds of harmless record that take over the traffic at once look the same.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from streamids.detectors.adaptive import limits
from streamids.detectors.adaptive.nearest import OUT_OF_REACH, category_distance, nearest
from streamids.detectors.adaptive.normality import Normality
from streamids.detectors.adaptive.sample import shuffled
from streamids.detectors.adaptive.units import CATEGORY_GAIN, Units
from streamids.features.space import FeatureSpace, Rows

SIZE = 256
# A landmark covers this multiple of the usual error, or more if that leaves out too much of the sample.
REACH, LEAST_COVERED = 2.5, 0.8
# A fit after the first looks at this many rows of the sample, and replaces at most this many landmarks.
LOOKED_AT, TURNOVER = 512, 16
# A flood or scan in the baseline lies far out, and has copies much nearer to it than the centre is.
FAR_OUT, COPIES, COPY_DISTANCE = 2.0, 5, 0.2
# The share of strangers follows the last few chunks, from this many rows of each.
RATE, CHECKED_PER_CHUNK = 0.3, 32
# In reaches. A flood lies further out than this.
LARGEST_SHIFT = 2.0
# Between these shares of strangers, the boost to every record's error rises from 1 to its most.
CROWD, FULL_CROWD, MOST_BOOST = 0.4, 0.6, 6.0


class Points(NamedTuple):
    logs: Any
    codes: Any

    @classmethod
    def of(cls, space: FeatureSpace, logs: Any, codes: Any) -> Self:
        """A category that may be missing has no say in what kind a record is."""
        return cls(logs, codes * np.array([name not in space.optional for name in space.categorical], bool))

    def take(self, which: Any) -> Self:
        return type(self)(self.logs[which], self.codes[which])


class Landmarks(NamedTuple):
    points: Points
    size: Any
    reach: Any
    """The squared distance from every landmark beyond which a record is a stranger."""
    strangers: Any
    """Their share of the recent records that are not flagged by themselves."""

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        blank = Rows.blank(space, SIZE)
        return cls(Points(blank.numeric, blank.codes), np.int32(0), np.float32(0), np.float32(0))

    def boost(self) -> Any:
        return MOST_BOOST ** jnp.clip((self.strangers - CROWD) / (FULL_CROWD - CROWD), 0, 1)

    def observe(self, units: Units, chunk: Points, benign: Any, flagged: Any, key: jax.Array) -> Self:
        checked = shuffled(key)[:CHECKED_PER_CHUNK]
        # A flood that is flagged anyway casts no doubt on the ordinary records beside it.
        counted = ~flagged[checked] & (self.size > 0)
        doubtful = counted & ~benign[checked]
        strange = lax.cond(
            doubtful.any(),
            lambda: doubtful & self._are_strangers(units, chunk.take(checked)),
            lambda: doubtful,
        )
        change = (strange.sum() - self.strangers * counted.sum()) / CHECKED_PER_CHUNK
        return self._replace(strangers=self.strangers + RATE * change)

    def extend(self, model: Normality, normal: Points, latest: Points, random: np.random.Generator) -> Self:
        """Add the new kinds in a sample of normal records. While there is room, a rare kind outlasts it.

        The sample lags behind gradual change, so most of the `latest` normal records are covered too.
        """
        units = Units._make(map(np.asarray, model.units))
        old = Points._make(map(np.asarray, self.points)).take(random.permutation(int(self.size)))
        reach = max(REACH * float(model.usual_error), limits.LEAST)

        order = random.permutation(len(normal.logs))[: LOOKED_AT if self.size else None]
        looked_at = normal.take(order)
        uncovered = order[_least_distance(units, looked_at, old) > reach]
        candidates = uncovered[~_repeats(units, normal, uncovered)]
        new = _spread_out(units, normal.take(candidates), reach, max(SIZE - len(old.logs), TURNOVER))
        kept = Points._make(np.concatenate(parts)[:SIZE] for parts in zip(new, old, strict=True))

        size = len(kept.logs)
        for rows in (looked_at, latest):
            if len(rows.logs):
                reach = max(reach, np.quantile(_least_distance(units, rows, kept), LEAST_COVERED))
        padded = Points._make(np.pad(column, [(0, SIZE - size), (0, 0)]) for column in kept)
        return type(self)(padded, np.int32(size), np.float32(reach), self.strangers)

    def _are_strangers(self, units: Units, rows: Points) -> jax.Array:
        unused = OUT_OF_REACH * (jnp.arange(SIZE) >= self.size)
        distance, which = nearest(_distances(units, rows, self.points) + unused)
        (row, known), (landmark, _) = _offsets(units, rows.logs), _offsets(units, self.points.logs[which])
        # A modest shift of all records alike is a change in the network, and is not held against them.
        shift = jnp.sum(((row - landmark) * known).mean(axis=0) ** 2)
        strange: jax.Array = distance > self.reach + jnp.minimum(shift, LARGEST_SHIFT * self.reach)
        return strange


def _offsets(units: Units, logs: Any) -> tuple[Any, Any]:
    """From the centre, and where they are known."""
    split = logs.shape[1]
    offsets = (logs - units.centre[:split]) * units.gain[:split]
    arrays = offsets.__array_namespace__()
    known = ~arrays.isnan(offsets)
    return arrays.where(known, offsets, 0), known


def _distances(units: Units, rows: Points, others: Points) -> Any:
    """[rows, others], squared, over the numbers that each row has. For NumPy or JAX arrays."""
    (row, known), (other, _) = _offsets(units, rows.logs), _offsets(units, others.logs)
    numbers = (row**2).sum(axis=1)[:, None] - 2 * row @ other.T + known.astype(row.dtype) @ (other**2).T
    return numbers + CATEGORY_GAIN**2 * category_distance(rows.codes, others.codes)


def _least_distance(units: Units, rows: Points, others: Points) -> Any:
    return _distances(units, rows, others).min(axis=1, initial=OUT_OF_REACH)


def _repeats(units: Units, normal: Points, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Which of the rows look like a flood or a scan, and so must not vouch for more of their kind."""
    from_centre = (_offsets(units, normal.logs)[0] ** 2).sum(axis=1)
    for codes in normal.codes.T:
        shares = np.bincount(codes) / len(codes)
        from_centre += CATEGORY_GAIN**2 * (1 - 2 * shares[codes] + shares @ shares)
    far = from_centre[rows] > FAR_OUT * from_centre.mean()
    near = _distances(units, normal.take(rows[far]), normal) < COPY_DISTANCE * from_centre[rows[far], None]
    repeats = np.zeros(len(rows), bool)
    repeats[far] = near.sum(axis=1) > COPIES
    return repeats


def _spread_out(units: Units, candidates: Points, reach: float, most: int) -> Points:
    """In turn, each candidate that is out of the reach of those already chosen."""
    chosen: list[int] = []
    left = np.arange(len(candidates.logs))
    while len(left) and len(chosen) < most:
        chosen.append(left[0])
        left = left[1:][_least_distance(units, candidates.take(left[1:]), candidates.take(left[:1])) > reach]
    return candidates.take(np.array(chosen, np.intp))
