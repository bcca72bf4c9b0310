"""A fixed-size random sample of the traffic that was taken as normal."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.noise import uniform
from streamids.features.space import FeatureSpace

SIZE = 2048
# Up to this many records the sample is even. After that a record stays for about as many.
HORIZON = 20_000


class Sample(NamedTuple):
    values: Any
    codes: Any
    offered: Any

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        return cls(
            np.zeros((SIZE, len(space.numeric)), np.float32),
            np.zeros((SIZE, len(space.categorical)), np.int32),
            np.int32(0),
        )

    @property
    def size(self) -> int:
        return min(int(self.offered), SIZE)

    def offer(self, values: jax.Array, codes: jax.Array, chosen: jax.Array, key: jax.Array) -> Self:
        """Reservoir sampling."""
        turn = jnp.minimum(self.offered + jnp.cumsum(chosen), HORIZON)
        slot = jnp.where(turn <= SIZE, turn - 1, (uniform(key, turn.shape) * turn).astype(jnp.int32))
        slot = jnp.where(chosen, slot, SIZE)
        return self._make(
            (
                self.values.at[slot].set(values, mode="drop"),
                self.codes.at[slot].set(codes, mode="drop"),
                turn[-1],
            )
        )
