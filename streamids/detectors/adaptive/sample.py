"""Fixed-size random samples: of what was taken as normal, and of what has come since the last review."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from streamids.detectors.contract import CHUNK
from streamids.detectors.noise import uniform
from streamids.features.space import FeatureSpace

SIZE = 2048
# Half of the sample follows change. The other half remembers the night when it is day.
HORIZONS = np.resize([20_000, 1_000_000], SIZE)
RECENT = 512


class Sample(NamedTuple):
    logs: Any
    codes: Any
    size: Any
    stands_for: Any
    """How many records it is a sample of."""

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        logs = np.zeros((SIZE, len(space.numeric)), np.float32)
        return cls(logs, np.zeros((SIZE, len(space.categorical)), np.int32), np.int32(0), np.float32(0))

    def add(
        self, logs: NDArray[Any], codes: NDArray[Any], weight: float, random: np.random.Generator
    ) -> Self:
        """Take in rows that each stand for `weight` records."""
        size, stands_for = int(self.size), self.stands_for + weight * len(logs)
        free = np.arange(size, min(size + len(logs), SIZE))
        chance = weight * (len(logs) - len(free)) / np.clip(stands_for, 1, HORIZONS)
        replaced = random.permutation(np.flatnonzero(random.random(SIZE) < chance))
        slots = np.concatenate([free, replaced])[: len(logs)]
        rows = random.permutation(len(logs))[: len(slots)]
        new_logs, new_codes = np.array(self.logs), np.array(self.codes)
        new_logs[slots], new_codes[slots] = logs[rows], codes[rows]
        return self._make((new_logs, new_codes, np.int32(size + len(free)), np.float32(stands_for)))

    def share_replaced(self, records: float) -> float:
        """How much of the sample that many records have just changed."""
        return float(np.mean(records / np.clip(self.stands_for, 1, HORIZONS[:2])))


class Recent(NamedTuple):
    """The same number of rows from each chunk, with what was made of them."""

    logs: Any
    codes: Any
    error: Any
    surprise: Any
    client: Any
    label: Any

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        # A whole chunk is written each time, and the next one overwrites all but its first rows.
        size = RECENT + CHUNK
        return cls(
            np.zeros((size, len(space.numeric)), np.float32),
            np.zeros((size, len(space.categorical)), np.int32),
            *(np.zeros(size, kind) for kind in (np.float32, np.float32, np.int32, np.int8)),
        )

    def write(self, chunk: Self, start: jax.Array, key: jax.Array) -> Self:
        order = (jnp.arange(CHUNK) * 37 + (uniform(key, ()) * CHUNK).astype(jnp.int32)) % CHUNK
        return self._make(
            lax.dynamic_update_slice_in_dim(kept, new[order].astype(kept.dtype), start, axis=0)
            for kept, new in zip(self, chunk, strict=True)
        )
