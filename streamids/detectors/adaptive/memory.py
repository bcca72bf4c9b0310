"""The replay memory: a bounded sample of labelled rows, rich in hard ones and in rare classes."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.noise import uniform
from streamids.features.space import CLASS_SLOTS, FeatureSpace, Rows
from streamids.formats.records import ATTACK, UNKNOWN

SIZE = 1024
# The key of a label that came with its record.
INLINE = 0
# When the memory is full, a newcomer replaces the most crowded of this many rows.
RIVALS = 2


class Memory(NamedTuple):
    rows: Any
    """`Rows` on their log scale. A slot whose label is UNKNOWN is empty."""
    key: Any
    filled: Any

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        return cls(Rows.blank(space, SIZE), np.full(SIZE, INLINE, np.int32), np.int32(0))

    def admit(self, rows: Any, keys: jax.Array | None, chosen: jax.Array, seed: jax.Array) -> Self:
        """Store the chosen rows. One whose key is here already takes that slot, chosen or not."""
        earlier = jnp.full(len(chosen), SIZE)
        if keys is None:
            keys = jnp.full(len(chosen), INLINE)
        else:
            same = (keys[:, None] == self.key) & (self.key != INLINE)
            earlier = jnp.where(same, np.arange(SIZE), SIZE).min(axis=1)
        added = chosen & (earlier == SIZE)
        free = self.filled + jnp.cumsum(added) - 1
        slot = jnp.where(added, jnp.where(free < SIZE, free, self._victims(len(keys), seed)), earlier)
        # Where two rows drew one slot, every column keeps the later row.
        stored = jax.tree.map(
            lambda kept, new: kept.at[slot].set(new, mode="drop"), (self.rows, self.key), (rows, keys)
        )
        return self._make((*stored, jnp.minimum(self.filled + added.sum(), SIZE)))

    def _victims(self, count: int, seed: jax.Array) -> jax.Array:
        rivals = (uniform(seed, (count, RIVALS), 5) * SIZE).astype(jnp.int32)
        kind = jnp.where(self.rows.label == ATTACK, self.rows.attack_class + 2, 0)
        crowd = jnp.where(self.rows.label == UNKNOWN, SIZE, jnp.bincount(kind, length=CLASS_SLOTS + 2)[kind])
        return jnp.take_along_axis(rivals, crowd[rivals].argmax(axis=1)[:, None], axis=1)[:, 0]
