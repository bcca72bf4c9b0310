"""The units in which labelled rows are stored, compared and learnt."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.products import column_sums
from streamids.features.space import FeatureSpace
from streamids.formats.records import FLOW

# A feature that has hardly moved is not blown up to look as if it had.
LEAST_VARIANCE = 0.02
FARTHEST = 6.0
# Rows after which the units move only slowly, so that what was learnt in them stays true.
HORIZON = 1e6


def compress(numeric: jax.Array) -> jax.Array:
    # XLA's `log1p` takes three times as long, for a precision near 0 that is of no use here.
    return jnp.sign(numeric) * jnp.log(1 + jnp.abs(numeric))


def log_scale(space: FeatureSpace, numeric: jax.Array) -> jax.Array:
    """A flow's features are logarithms already. Shrunk, their least deviation is a factor of 1.8."""
    return numeric / 4 if space.layout == FLOW.name else compress(numeric)


class Moments(NamedTuple):
    """Running mean and variance of each feature on its log scale, over the rows where it is known."""

    weight: Any
    mean: Any
    variance: Any

    @classmethod
    def empty(cls, features: int) -> Self:
        return cls._make(np.zeros(features, np.float32) for _ in cls._fields)

    def update(self, values: jax.Array, rows: jax.Array) -> Self:
        known = rows[:, None] & ~jnp.isnan(values)
        offsets = jnp.where(known, values - self.mean, 0)
        weight = self.weight + column_sums(known.astype(jnp.float32))
        total = jnp.maximum(weight, 1)
        shift = column_sums(offsets) / total
        variance = (self.weight * self.variance + column_sums(offsets**2)) / total - shift**2
        return type(self)(jnp.minimum(weight, HORIZON), self.mean + shift, jnp.maximum(variance, 0))

    def standardise(self, values: Any) -> Any:
        """For NumPy or JAX arrays. What is not known becomes the mean."""
        scaled = (values - self.mean) * (self.variance + LEAST_VARIANCE) ** -0.5
        arrays = scaled.__array_namespace__()
        return arrays.where(arrays.isnan(scaled), 0, scaled.clip(-FARTHEST, FARTHEST))

    def usual_distance(self) -> Any:
        """The mean squared length of a standardised row."""
        return (self.variance / (self.variance + LEAST_VARIANCE)).sum()
