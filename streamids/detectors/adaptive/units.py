"""The units in which the label-free half measures how far a record lies from normal."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.detectors.adaptive.standardise import compress
from streamids.detectors.autoencoder import one_hot
from streamids.features.space import FeatureSpace
from streamids.formats.records import FLOW

# On the log scale. A feature that has never moved is measured as if it varied by about a third.
LEAST_DEVIATION = 0.3
# A flow's features are logarithms already, and swing more than most from one burst to the next.
FLOW_SHRINK = 0.7
# A feature counts once it is known in this share of normal records.
LEAST_KNOWN = 0.03
# The share of values at either end that has no say in the units.
WILD = 0.002
CATEGORY_GAIN = 0.85


def to_logs(space: FeatureSpace, numeric: jax.Array) -> jax.Array:
    return numeric * FLOW_SHRINK if space.layout == FLOW.name else compress(numeric)


def from_logs(space: FeatureSpace, logs: jax.Array) -> jax.Array:
    if space.layout == FLOW.name:
        return logs / FLOW_SHRINK
    return jnp.sign(logs) * jnp.expm1(jnp.minimum(jnp.abs(logs), 35))


def column_owners(space: FeatureSpace) -> NDArray[np.intp]:
    """The feature that each input column belongs to, once the categories are one-hot."""
    widths = (1,) * len(space.numeric) + space.slots
    return np.repeat(np.arange(len(widths)), widths)


class Units(NamedTuple):
    """Per input column. A gain of 0 switches a column off."""

    centre: Any
    gain: Any

    @classmethod
    def blank(cls, space: FeatureSpace) -> Self:
        return cls(np.zeros(space.width, np.float32), np.ones(space.width, np.float32))

    @classmethod
    def measure(cls, space: FeatureSpace, logs: NDArray[np.floating], codes: NDArray[np.integer]) -> Self:
        ordered = np.sort(np.ascontiguousarray(logs.T, np.float32))
        known = ~np.isnan(ordered)
        count = np.maximum(known.sum(axis=1, keepdims=True), 1)
        wild = np.minimum(np.ceil(WILD * count).astype(int), (count - 1) // 2)
        ends = (np.take_along_axis(ordered, place, axis=1) for place in (wild, count - 1 - wild))
        tame = np.where(known, ordered.clip(*ends), 0)
        mean = tame.sum(axis=1, keepdims=True) / count
        variance = (((tame - mean.astype(np.float32)) * known) ** 2).sum(axis=1, keepdims=True) / count
        gain = 0.5 / np.sqrt(variance + LEAST_DEVIATION**2)
        centres, gains = [mean[:, 0]], [gain[:, 0] * (known.mean(axis=1) >= LEAST_KNOWN)]
        for name, column, slots in zip(space.categorical, codes.T, space.slots, strict=True):
            given = column[column > 0] if name in space.optional else column
            centres.append(np.bincount(given, minlength=slots) / max(len(given), 1))
            gains.append(np.full(slots, CATEGORY_GAIN * (len(given) >= LEAST_KNOWN * len(column))))
        return cls(np.concatenate(centres, dtype=np.float32), np.concatenate(gains, dtype=np.float32))

    def encode(self, space: FeatureSpace, logs: jax.Array, codes: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Return the inputs, which are 0 wherever a value is not known, and where they are known."""
        split = len(space.numeric)
        distance = (logs - self.centre[:split]) * self.gain[:split]
        measured = ~jnp.isnan(distance) & (self.gain[:split] > 0)
        # This is arcsinh, which XLA's own takes several times as long over.
        numbers = jnp.sign(distance) * jnp.log(jnp.abs(distance) + jnp.sqrt(distance**2 + 1))
        categories = (one_hot(codes, space.slots) - self.centre[split:]) * self.gain[split:]
        given = jnp.broadcast_to(self.gain[split:] > 0, categories.shape)
        for name in space.optional:
            place = space.categorical.index(name)
            given &= (codes[:, place, None] > 0) | (column_owners(space)[split:] != split + place)
        inputs = jnp.hstack([jnp.where(measured, numbers, 0), categories * given])
        return inputs, jnp.hstack([measured, given])

    def decode(self, space: FeatureSpace, inputs: jax.Array) -> jax.Array:
        """Per feature: a number in the units of `Rows`, or the likeliest category's code."""
        numbers, *categories = jnp.split(inputs, np.cumsum((len(space.numeric), *space.slots))[:-1], axis=1)
        plain = jnp.hstack([jnp.sinh(numbers), *categories])
        plain = self.centre + plain / jnp.where(self.gain > 0, self.gain, jnp.inf)
        logs, *chances = jnp.split(plain, np.cumsum((len(space.numeric), *space.slots))[:-1], axis=1)
        return jnp.column_stack([from_logs(space, logs), *(chance.argmax(axis=1) for chance in chances)])
