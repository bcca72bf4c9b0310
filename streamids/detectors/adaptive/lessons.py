"""Late labels, pinned so that each decides the flows that resemble it.

Training moves a model a little, and forgets in time. An analyst who marks an alert expects it to stop
at once and to stay stopped, and a correction to undo exactly that.

Known weakness: where records have no addresses, a benign label also covers any attack that looks like it.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.detectors.adaptive.nearest import OUT_OF_REACH, category_distance, nearest
from streamids.detectors.adaptive.standardise import Moments
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

SIZE = 512
ANY_HOST = 0
# A lesson reaches this share of its own distance from normal traffic: what is far out varies more.
BENIGN_REACH, ATTACK_REACH = 0.35, 0.05
LEAST_REACH = 0.5
# A benign lesson that lacks a feature holds while the feature is within this many deviations.
UNREMARKABLE = 2.0


class Lessons(NamedTuple):
    rows: Any
    """`Rows` on their log scale, newest first. A slot whose label is UNKNOWN is empty."""
    key: Any
    overrules: Any
    """The label-free half was wrong about the row."""

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        return cls(Rows.blank(space, SIZE), np.zeros(SIZE, np.int32), np.zeros(SIZE, bool))

    def recall(self, moments: Moments, values: jax.Array, chunk: Any, flagged: jax.Array) -> tuple[Any, Any]:
        """The label and class of each row's nearest lesson; UNKNOWN if none reaches it."""
        pinned, label = moments.standardise(self.rows.numeric), self.rows.label
        standard = moments.standardise(values)
        known = ~jnp.isnan(self.rows.numeric)
        excess = jnp.maximum(jnp.abs(standard) - UNREMARKABLE, 0)
        weights = jnp.hstack([known, -2 * pinned, ~known & (label == BENIGN)[:, None]])
        distance = jnp.hstack([standard**2, standard, excess**2]) @ weights.T + (pinned**2).sum(axis=1)
        distance += category_distance(chunk.codes, self.rows.codes)
        # An attack lesson names the class of any host's anomaly, and accuses only its own hosts.
        applies = _same_hosts(chunk.hosts, self.rows.hosts) | (flagged[:, None] & (label == ATTACK))
        applies &= (label != UNKNOWN) & (distance <= _reach(pinned, label, self.overrules))
        # Of two lessons that are as good as alike, the newer holds.
        distance += np.linspace(0.01, 0.1, SIZE, dtype=np.float32)
        least, which = nearest(jnp.where(applies, distance, OUT_OF_REACH))
        return jnp.where(least < OUT_OF_REACH / 2, label[which], UNKNOWN), self.rows.attack_class[which]

    def pin(self, newer: Self, moments: Moments) -> Self:
        """Add lessons, in place of any with their keys. Where room is short, repeats go first."""
        older = jax.tree.map(np.asarray, self)
        merged = jax.tree.map(lambda new, old: np.concatenate([new, old]), newer._widened(moments), older)
        merged.rows.label[len(newer.key) :][np.isin(older.key, newer.key)] = UNKNOWN
        held = merged.rows.label != UNKNOWN
        worth = merged._worth(moments) if held.sum() > SIZE else 1
        kept = np.sort(np.argsort(-np.where(held, worth, -1), kind="stable")[:SIZE])
        return jax.tree.map(lambda column: column[kept], merged)

    def _widened(self, moments: Moments) -> Self:
        """Free each end at which the samples of one alert differ, such as the targets of a scanner.

        Features cannot tell a backup from a theft, so a lesson holds only for the hosts that it names.
        """
        if not self.rows.hosts.any():
            return self
        hosts = self.rows.hosts.copy()
        for lesson, alike in enumerate(self._apart(moments) <= 1):
            for end in range(2):
                if len(np.unique(self.rows.hosts[alike, end])) >= max(3, alike.sum() / 3):
                    hosts[lesson, end] = ANY_HOST
        return self._replace(rows=self.rows._replace(hosts=hosts))

    def _worth(self, moments: Moments) -> NDArray[np.float64]:
        """How little each lesson repeats an older one. Those that overrule nothing are worth least."""
        covered = np.triu(_same_hosts(self.rows.hosts, self.rows.hosts), 1)
        distinct = self._apart(moments).min(axis=1, where=covered, initial=1)
        return distinct * np.where(self.overrules, np.where(self.rows.label == BENIGN, 1, 0.1), 0.01)

    def _apart(self, moments: Moments) -> NDArray[np.float32]:
        """Each lesson's distance to each other that says the same, as a share of the other's reach."""
        pinned, label = moments.standardise(self.rows.numeric), self.rows.label
        squares = (pinned**2).sum(axis=1)
        distance = np.abs(squares[:, None] + squares - 2 * pinned @ pinned.T)
        distance += category_distance(self.rows.codes, self.rows.codes)
        return np.where(label[:, None] == label, distance / _reach(pinned, label, self.overrules), np.inf)


def _reach(pinned: Any, label: Any, overrules: Any) -> Any:
    share = ATTACK_REACH + (BENIGN_REACH - ATTACK_REACH) * (label == BENIGN)
    return LEAST_REACH + share * (pinned**2).sum(axis=1)


def _same_hosts(hosts: Any, pinned: Any) -> Any:
    source, target = ((hosts[:, [end]] == pinned[:, end]) | (pinned[:, end] == ANY_HOST) for end in range(2))
    return source & target
