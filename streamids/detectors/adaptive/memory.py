"""The replay memory: a bounded sample of labelled rows, rich in hard ones and in rare classes."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.noise import uniform
from streamids.features.space import CLASS_SLOTS, FeatureSpace, Rows
from streamids.formats.records import ATTACK, UNKNOWN

SIZE = 1024
NO_KEY = 0
# Slots compared when one is chosen, to evict or to replay.
RIVALS = 4


class Memory(NamedTuple):
    rows: Any
    """`Rows` with compressed numbers. A slot whose label is UNKNOWN is empty."""
    key: Any
    loss: Any
    """As of the row's last replay."""
    filled: Any

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        return cls(Rows.blank(space, SIZE), np.zeros(SIZE, np.int32), np.zeros(SIZE, np.float32), np.int32(0))

    def admit(
        self, rows: Any, keys: jax.Array, losses: jax.Array, chosen: jax.Array, seed: jax.Array
    ) -> Self:
        """Store the chosen rows. One whose key is here already takes that slot, chosen or not."""
        same_key = (keys[:, None] == self.key) & (keys[:, None] != NO_KEY)
        corrects = same_key.any(1)
        added = chosen & ~corrects
        free = self.filled + jnp.cumsum(added) - 1
        slot = jnp.where(added, jnp.where(free < SIZE, free, self._victims(len(keys), seed)), SIZE)
        slot = jnp.where(corrects, same_key.argmax(1), slot)
        stored = jax.tree.map(
            lambda kept, new: kept.at[slot].set(new, mode="drop"),
            (self.rows, self.key, self.loss),
            (rows, keys, losses + 0.5),
        )
        return self._make((*stored, jnp.minimum(self.filled + added.sum(), SIZE)))

    def sample(self, count: int, seed: jax.Array) -> jax.Array:
        """Slots to replay: half at random, half the hardest of a few."""
        rivals = (uniform(seed, (count, RIVALS), 6) * self.filled).astype(jnp.int32)
        return jnp.where(np.arange(count) % 2, rivals[:, 0], _best(rivals, self.loss))

    def _victims(self, count: int, seed: jax.Array) -> jax.Array:
        kind = jnp.where(self.rows.label == ATTACK, self.rows.attack_class + 2, 0)
        crowd = jnp.bincount(kind, length=CLASS_SLOTS + 2)[kind]
        worth = jnp.where(
            self.rows.label == UNKNOWN, 0, (jnp.minimum(self.loss, 0.5) + 0.2) / jnp.sqrt(crowd)
        )
        return _best((uniform(seed, (count, RIVALS), 5) * SIZE).astype(jnp.int32), -worth)


def _best(rivals: jax.Array, merit: jax.Array) -> jax.Array:
    return jnp.take_along_axis(rivals, merit[rivals].argmax(1)[:, None], axis=1)[:, 0]
