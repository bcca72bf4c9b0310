"""Fixed-size random samples: of what was taken as normal, and of what has come since the last review."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from streamids.detectors.contract import CHUNK
from streamids.detectors.noise import uniform
from streamids.features.space import FeatureSpace, Rows

SIZE = 2048
# Half of the sample follows change. The other half remembers the night when it is day.
HORIZONS = np.resize([20_000, 1_000_000], SIZE)
RECENT = 512


class Sample(NamedTuple):
    logs: Any
    codes: Any
    clients: Any
    size: Any
    stands_for: Any
    """How many records it is a sample of."""

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        blank = Rows.blank(space, SIZE)
        return cls(blank.numeric, blank.codes, np.zeros(SIZE, np.int32), np.int32(0), np.float32(0))

    def add(self, columns: Sequence[NDArray[Any]], weight: float, random: np.random.Generator) -> Self:
        """Take in the logs, codes and clients of rows that each stand for `weight` records."""
        size, offered = int(self.size), len(columns[0])
        stands_for = np.float32(self.stands_for + weight * offered)
        free = np.arange(size, min(size + offered, SIZE))
        chance = weight * (offered - len(free)) / np.clip(stands_for, 1, HORIZONS)
        replaced = random.permutation(np.flatnonzero(random.random(SIZE) < chance))
        slots = np.concatenate([free, replaced])[:offered]
        rows = random.permutation(offered)[: len(slots)]
        kept = [np.array(column) for column in (self.logs, self.codes, self.clients)]
        for old, new in zip(kept, columns, strict=True):
            old[slots] = new[rows]
        return type(self)(kept[0], kept[1], kept[2], np.int32(size + len(free)), stands_for)


class Recent(NamedTuple):
    """The same number of rows from each chunk, with what was made of them."""

    logs: Any
    codes: Any
    hosts: Any
    label: Any
    telltale: Any
    level: Any
    """The error, as a multiple of the usual one."""
    surprise: Any
    """The score at the default false-alarm rate."""

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        # A whole chunk is written each time, and the next one overwrites all but its first rows.
        blank = Rows.blank(space, RECENT + CHUNK)
        numbers = (np.zeros(blank.size, np.float32) for _ in range(2))
        return cls(blank.numeric, blank.codes, blank.hosts, blank.label, np.zeros(blank.size, bool), *numbers)

    def write(self, chunk: Self, start: jax.Array, key: jax.Array) -> Self:
        order = shuffled(key)
        return type(self)(
            *(
                lax.dynamic_update_slice_in_dim(kept, new[order].astype(kept.dtype), start, axis=0)
                for kept, new in zip(self, chunk, strict=True)
            )
        )


def shuffled(key: jax.Array) -> jax.Array:
    """A chunk's rows. A stride that shares no factor with CHUNK, from a random start, needs no sort."""
    return (jnp.arange(CHUNK) * 37 + (uniform(key, ()) * CHUNK).astype(jnp.int32)) % CHUNK
