"""Min-max scaling, learnt online."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np


class MinMax(NamedTuple):
    low: Any
    high: Any

    @classmethod
    def empty(cls, features: int) -> Self:
        return cls(np.full(features, np.inf, np.float32), np.full(features, -np.inf, np.float32))

    def widen(self, values: jax.Array, rows: jax.Array) -> Self:
        known = rows[:, None] & ~jnp.isnan(values)
        return type(self)(
            jnp.minimum(self.low, jnp.min(values, axis=0, where=known, initial=jnp.inf)),
            jnp.maximum(self.high, jnp.max(values, axis=0, where=known, initial=-jnp.inf)),
        )

    def scale(self, values: jax.Array) -> jax.Array:
        """Into [0, 1]; what is not known becomes 0."""
        low, span = self._range()
        return jnp.where(jnp.isnan(values), 0, jnp.clip((values - low) / span, 0, 1))

    def unscale(self, scaled: jax.Array) -> jax.Array:
        low, span = self._range()
        return low + scaled * span

    def _range(self) -> tuple[jax.Array, jax.Array]:
        low = jnp.where(self.low <= self.high, self.low, 0)
        # A feature that has never moved is measured against its own size, so a small move stays small.
        return low, jnp.where(self.high > self.low, self.high - self.low, jnp.maximum(jnp.abs(low), 1))
