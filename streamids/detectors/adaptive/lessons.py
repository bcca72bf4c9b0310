"""Late labels, pinned so that each decides the flows that closely resemble it.

Training moves a model a little and forgets in time. An analyst who marks an alert expects it to stop
at once and to stay stopped, and a correction to undo that exactly.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.detectors.adaptive.standardise import Moments
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

SIZE = 256
# Squared distances in standard deviations. A category that differs is out of reach.
REACH = {BENIGN: 4.0, ATTACK: 1.0}
OTHER_CATEGORY = 1e3


class Lessons(NamedTuple):
    rows: Any
    """`Rows` with compressed numbers, newest first. A slot whose label is UNKNOWN is empty."""
    key: Any
    overrules: Any
    """The label-free score was wrong about the row."""

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        return cls(Rows.blank(space, SIZE), np.zeros(SIZE, np.int32), np.zeros(SIZE, bool))

    def pin(self, newer: Self, moments: Moments) -> Self:
        """Add lessons, in place of any with their keys. Where room is short, repeats go first."""
        older = jax.tree.map(np.asarray, self)
        merged = jax.tree.map(lambda new, old: np.concatenate([new, old]), newer, older)
        void = np.concatenate([np.zeros(len(newer.key), bool), np.isin(older.key, newer.key)])
        merged.rows.label[void] = UNKNOWN
        worth = np.where(merged.rows.label == UNKNOWN, -1, 0)
        if np.sum(worth == 0) > SIZE:
            distinct = merged._distinctness(moments)
            worth = np.where(worth < 0, worth, np.where(merged.overrules, distinct, distinct / 1000))
        kept = np.sort(np.argsort(-worth, kind="stable")[:SIZE])
        return jax.tree.map(lambda column: column[kept], merged)

    def recall(self, moments: Moments, standard: jax.Array, codes: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The label and class of each row's nearest lesson; UNKNOWN if that is out of reach."""
        known = ~jnp.isnan(self.rows.numeric)
        pinned = moments.standardise(self.rows.numeric)
        distance = standard**2 @ known.T.astype(jnp.float32) - 2 * standard @ pinned.T + (pinned**2).sum(1)
        distance += OTHER_CATEGORY * (differing(codes, self.rows.codes) + (self.rows.label == UNKNOWN))
        # Of two lessons that are alike, the newer holds.
        nearest = jnp.argmin(distance + np.linspace(0, 0.05, SIZE, dtype=np.float32), axis=1)
        label = self.rows.label[nearest]
        within = distance.min(1) <= jnp.where(label == ATTACK, REACH[ATTACK], REACH[BENIGN])
        return jnp.where(within, label, UNKNOWN), self.rows.attack_class[nearest]

    def _distinctness(self, moments: Moments) -> NDArray[np.float32]:
        """Each lesson's distance to the nearest older one that says the same."""
        standard = np.asarray(moments.standardise(self.rows.numeric))
        squares = (standard**2).sum(1)
        distance = np.abs(squares[:, None] + squares - 2 * standard @ standard.T)
        alike = (self.rows.label[:, None] == self.rows.label) & (
            differing(self.rows.codes, self.rows.codes) == 0
        )
        return distance.min(1, where=np.triu(alike, 1), initial=10 * REACH[BENIGN])


def differing(codes: Any, others: Any) -> Any:
    """How many categories differ, for each pair of rows."""
    return sum(codes[:, feature, None] != others[:, feature] for feature in range(codes.shape[1]))
