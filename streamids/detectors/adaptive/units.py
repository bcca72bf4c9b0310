"""The units in which the label-free half measures how far a record lies from normal."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.detectors.autoencoder import one_hot

# On a log scale. A feature that has never moved is measured as if it varied by about a third.
LEAST_DEVIATION = 0.3
# A feature is ignored until it has been known in this many records.
FEWEST_VALUES = 20
CATEGORY_GAIN = 0.7


class Units(NamedTuple):
    """Per column, once the categories are one-hot. A gain of 0 switches a column off."""

    centre: Any
    gain: Any

    @classmethod
    def blank(cls, width: int) -> Self:
        return cls(np.zeros(width, np.float32), np.full(width, CATEGORY_GAIN, np.float32))

    @classmethod
    def measure(cls, values: NDArray[np.float32], codes: NDArray[np.int32], slots: tuple[int, ...]) -> Self:
        known = ~np.isnan(values)
        count = np.maximum(known.sum(axis=0), 1)
        mean = np.where(known, values, 0).sum(axis=0) / count
        variance = (np.where(known, values - mean, 0) ** 2).sum(axis=0) / count
        gain = (count >= min(FEWEST_VALUES, len(values))) * 0.5 / np.sqrt(variance + LEAST_DEVIATION**2)
        shares = [
            np.bincount(column, minlength=size) / len(codes)
            for column, size in zip(codes.T, slots, strict=True)
        ]
        return cls(
            np.concatenate([mean, *shares], dtype=np.float32),
            np.concatenate([gain, np.full(sum(slots), CATEGORY_GAIN)], dtype=np.float32),
        )

    def encode(
        self, values: jax.Array, codes: jax.Array, slots: tuple[int, ...]
    ) -> tuple[jax.Array, jax.Array]:
        """Return the inputs, which are 0 where a value is not known, and where they are known."""
        split = values.shape[1]
        numbers = jnp.arcsinh((values - self.centre[:split]) * self.gain[:split])
        inputs = jnp.hstack([numbers, (one_hot(codes, slots) - self.centre[split:]) * self.gain[split:]])
        known = ~jnp.isnan(inputs) & (self.gain > 0)
        return jnp.where(known, inputs, 0), known

    def decode(self, inputs: jax.Array, numeric: int) -> jax.Array:
        plain = jnp.hstack([jnp.sinh(inputs[:, :numeric]), inputs[:, numeric:]])
        return self.centre + plain / jnp.where(self.gain > 0, self.gain, jnp.inf)
