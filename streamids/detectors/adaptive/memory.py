"""The classifier's replay memory: a bounded sample of labelled examples, rich in rare classes."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.adaptive import tuning
from streamids.detectors.adaptive.reservoir import overwritten
from streamids.detectors.noise import uniform
from streamids.features.space import CLASS_SLOTS, FeatureSpace, Rows
from streamids.formats.records import ATTACK, UNKNOWN


class Examples(NamedTuple):
    rows: Any
    """One whose label is UNKNOWN is padding."""
    key: Any
    """Names a late label, so that it can be corrected. It is 0 if the label came with its record."""
    novelty: Any
    """The label-free score that the row had, or 0 during warm-up."""

    @classmethod
    def blank(cls, space: FeatureSpace, size: int) -> Self:
        return cls(Rows.blank(space, size), np.zeros(size, np.int32), np.zeros(size, np.float32))

    @property
    def labelled(self) -> Any:
        return self.rows.label != UNKNOWN

    def take(self, which: Any) -> Self:
        return jax.tree.map(lambda column: column[which], self)

    def followed_by(self, later: Self) -> Self:
        return jax.tree.map(lambda *parts: np.concatenate(parts), self, later)


class Memory(NamedTuple):
    kept: Examples
    filled: Any = np.int32(0)

    def add(self, new: Examples, chosen: jax.Array, key: jax.Array) -> Self:
        """Take in the chosen examples, and any that correct a remembered one with the same key."""
        same = (new.key[:, None] == self.kept.key) & (self.kept.key != 0)
        corrects = same.any(axis=1)
        added = chosen & ~corrects
        free = self.filled + jnp.cumsum(added) - 1
        slot = jnp.where(free < tuning.MEMORY, free, self._evicted(len(added), key))
        slot = jnp.select([corrects, added], [same.argmax(axis=1), slot], tuning.MEMORY)
        filled = jnp.minimum(self.filled + added.sum(), tuning.MEMORY)
        return type(self)(overwritten(self.kept, slot, new), filled)

    def _evicted(self, count: int, key: jax.Array) -> jax.Array:
        """Of two examples drawn at random, the one whose class has more here."""
        kind = jnp.where(self.kept.rows.label == ATTACK, self.kept.rows.attack_class + 2, 0)
        crowd = jnp.where(self.kept.labelled, jnp.bincount(kind, length=CLASS_SLOTS + 2)[kind], tuning.MEMORY)
        first, second = (uniform(key, (2, count), 5) * tuning.MEMORY).astype(jnp.int32)
        return jnp.where(crowd[first] >= crowd[second], first, second)


def distances(scaler: Any, rows: Any, others: Any) -> Any:
    """Squared, [rows, others], in NumPy or JAX. A category that differs adds 2, as one-hot columns do."""
    these, those = scaler.scale(rows.numeric), scaler.scale(others.numeric)
    numbers = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * these @ those.T
    return abs(numbers) + category_distances(rows, others)


def category_distances(rows: Any, others: Any) -> Any:
    return 2 * sum(
        rows.codes[:, place, None] != others.codes[:, place] for place in range(rows.codes.shape[1])
    )
