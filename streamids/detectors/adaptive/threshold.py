"""From a false-alarm rate to a threshold, by peaks over threshold with an exponential tail.

    threshold = q(FAR_TAIL) + scale * log(FAR_TAIL / rate)
    scale = (q(FAR_TAIL) - q(TAIL)) / log(TAIL / FAR_TAIL)

q(p) is the error that a share p of normal records exceeded when they were tested, before the model
had learnt them. Taking the scale from quantiles keeps a few attacks from inflating it.

Siffer, Fouque, Termier and Largouët, "Anomaly Detection in Streams with Extreme Value Theory", 2017.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.adaptive import tuning
from streamids.detectors.contract import CHUNK

_EDGES = np.logspace(-1, 2, 128, dtype=np.float32)


class Histogram(NamedTuple):
    """A model keeps this and no threshold, so that a changed rate applies at once to a stored model."""

    exceeding: Any
    """The share of errors above each edge."""
    records: Any

    @classmethod
    def empty(cls) -> Self:
        return cls(np.ones_like(_EDGES), np.float32(0))

    def add(self, errors: jax.Array, weights: jax.Array) -> Self:
        added = weights.sum()
        window = ((self.records + added) / tuning.FORGETTING).clip(max=tuning.HORIZON)
        change = weights @ (errors[:, None] > _EDGES).astype(jnp.float32) - added * self.exceeding
        return type(self)(self.exceeding + change / jnp.maximum(window, added).clip(1), self.records + added)

    def quantile(self, share: float) -> jax.Array:
        """The error that this share exceeds."""
        lower, upper = self.exceeding[:-1], self.exceeding[1:]
        passed = jnp.where(lower > upper, ((lower - share) / (lower - upper)).clip(0, 1), upper > share)
        error: jax.Array = _EDGES[0] * (_EDGES[1] / _EDGES[0]) ** passed.sum()
        return error

    def threshold(self, rate: float) -> jax.Array:
        spread = (self.quantile(tuning.FAR_TAIL) - self.quantile(tuning.TAIL)).clip(0)
        # A young model has yet to see much that is ordinary, so its tail is taken to be longer.
        caution = 1 + tuning.WARM_UP / self.records.clip(CHUNK)
        scale = caution * spread / np.log(tuning.TAIL / tuning.FAR_TAIL)
        beyond = scale * max(np.log(tuning.FAR_TAIL / rate), 0)
        return jnp.maximum(self.quantile(max(rate, tuning.FAR_TAIL)) + beyond, tuning.LEAST_THRESHOLD)
