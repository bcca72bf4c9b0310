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


class Labelled(NamedTuple):
    rows: Any
    """`Rows` on their log scale. One whose label is UNKNOWN is padding."""
    key: Any
    novelty: Any
    """The label-free score that the row had, or 0 during warm-up."""

    @classmethod
    def blank(cls, space: FeatureSpace, size: int) -> Self:
        return cls(Rows.blank(space, size), np.full(size, INLINE, np.int32), np.zeros(size, np.float32))

    def take(self, which: Any) -> Self:
        return jax.tree.map(lambda column: column[which], self)

    def followed_by(self, later: Self) -> Self:
        return jax.tree.map(lambda *parts: np.concatenate(parts), self, later)


class Memory(NamedTuple):
    kept: Labelled
    filled: Any

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        return cls(Labelled.blank(space, SIZE), np.int32(0))

    def admit(self, new: Labelled, chosen: jax.Array, seed: jax.Array) -> Self:
        free = self.filled + jnp.cumsum(chosen) - 1
        slot = jnp.where(free < SIZE, free, self._victims(len(chosen), seed))
        stored = self._store(new, jnp.where(chosen, slot, SIZE))
        return type(self)(stored, jnp.minimum(self.filled + chosen.sum(), SIZE))

    def correct(self, new: Labelled) -> tuple[Self, jax.Array]:
        """Overwrite the rows that have the same keys as new ones. Also returns which new rows did so."""
        same = (new.key[:, None] == self.kept.key) & (self.kept.key != INLINE)
        slot = jnp.where(same, np.arange(SIZE), SIZE).min(axis=1)
        return self._replace(kept=self._store(new, slot)), slot < SIZE

    def _store(self, new: Labelled, slot: jax.Array) -> Labelled:
        # Of the rows that drew one slot, the same one must win in every column.
        slot = jnp.where(jnp.triu(slot[:, None] == slot, 1).any(axis=1), SIZE, slot)
        return jax.tree.map(lambda kept, column: kept.at[slot].set(column, mode="drop"), self.kept, new)

    def _victims(self, count: int, seed: jax.Array) -> jax.Array:
        """Of two rows drawn at random, the one whose class has more rows here."""
        label, attack_class = self.kept.rows.label, self.kept.rows.attack_class
        kind = jnp.where(label == ATTACK, attack_class + 2, 0)
        crowd = jnp.where(label == UNKNOWN, SIZE, jnp.bincount(kind, length=CLASS_SLOTS + 2)[kind])
        first, second = (uniform(seed, (2, count), 5) * SIZE).astype(jnp.int32)
        return jnp.where(crowd[first] >= crowd[second], first, second)
