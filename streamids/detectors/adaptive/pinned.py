"""Late labels, pinned so that each decides the flows that resemble it: a nearest-neighbour rule.

Training moves a model a little, and forgets in time. An analyst who marks an alert expects it to stop
at once and to stay stopped, and a correction to undo exactly that. Examples are kept newest first.

Known weakness: where records have no addresses, a benign label also covers any attack that looks like it.
"""

from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.typing import NDArray

from streamids.detectors.adaptive import tuning
from streamids.detectors.adaptive.memory import Examples, category_distances, distances
from streamids.detectors.adaptive.overrule import Ruling
from streamids.detectors.adaptive.scaler import Scaler
from streamids.features.space import NO_CLASS
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN


def consult(ruling: Ruling, pinned: Examples, scaler: Scaler, rows: Any) -> Ruling:
    """Distances are measured only if some example could change a verdict."""
    flagged, accuses = ruling.score >= 1, pinned.rows.label == ATTACK

    def may_apply() -> jax.Array:
        own = _same_hosts(rows, pinned.rows) & (accuses | (flagged[:, None] & pinned.labelled))
        return own.any() | (flagged.any() & accuses.any())

    applies = lax.cond(pinned.labelled.any(), may_apply, lambda: False)
    return cast(Ruling, lax.cond(applies, lambda: _overrule(ruling, pinned, scaler, rows), lambda: ruling))


def _overrule(ruling: Ruling, pinned: Examples, scaler: Scaler, rows: Any) -> Ruling:
    """Give each row the label and class of the nearest example that reaches it."""
    these, those = scaler.scale(rows.numeric), scaler.scale(pinned.rows.numeric)
    attack, known = pinned.rows.label == ATTACK, ~jnp.isnan(pinned.rows.numeric)
    remoteness = (those**2).sum(axis=1)
    # Where a benign example lacks a feature, a row's value counts only as far as it is remarkable.
    remarkable = jnp.maximum(jnp.abs(these) - 1, 0)
    weights = jnp.hstack([known, -2 * those, ~known & ~attack[:, None]])
    apart = jnp.hstack([these**2, these, remarkable**2]) @ weights.T + remoteness
    apart += category_distances(rows, pinned.rows)

    flagged = ruling.score >= 1
    decides = _same_hosts(rows, pinned.rows) & pinned.labelled & (apart <= _reach(pinned, scaler))
    # An attack also names the class of any host's anomaly that its own examples leave open.
    names = flagged[:, None] & attack & (apart <= tuning.LEAST_REACH + tuning.WIDE_REACH * remoteness)
    reaches = jnp.where(decides.any(axis=1, keepdims=True), decides, names)
    # Of examples that are as good as alike, the first and so the newest holds.
    nearest = pinned.rows.take(jnp.where(reaches, apart.clip(tuning.LEAST_REACH), jnp.inf).argmin(axis=1))
    accused, excused = (reaches.any(axis=1) & (nearest.label == label) for label in (ATTACK, BENIGN))
    score = jnp.select([accused & ~flagged, excused & flagged], [2, 0.5], ruling.score)
    named = accused & (nearest.attack_class != NO_CLASS)
    return Ruling(score, jnp.where(named, nearest.attack_class, ruling.attack_class), ruling.acquisition)


def pin(pinned: Examples, newer: Examples, scaler: Scaler) -> Examples:
    """Add examples, in place of any with their keys. Where room is short, those worth least go."""
    merged = _widened(newer, scaler).followed_by(pinned)
    merged.rows.label[len(newer.key) :][np.isin(pinned.key, newer.key)] = UNKNOWN
    worth = _worth(merged, scaler) if merged.labelled.sum() > tuning.PINNED else 0
    best_first = np.argsort(-np.where(merged.labelled, worth, -1), kind="stable")
    return merged.take(np.sort(best_first[: tuning.PINNED]))


def _widened(examples: Examples, scaler: Scaler) -> Examples:
    """Free each end at which the samples of one alert differ, such as the targets of a scanner.

    Features cannot tell a backup from a theft, so an example holds only for the hosts that it names.
    """
    named = examples.rows.hosts
    hosts = named.copy()
    for example, alike in enumerate(_apart(examples, scaler) <= 1 if named.any() else ()):
        several = max(tuning.SEVERAL_HOSTS, alike.sum() / tuning.SEVERAL_HOSTS)
        for end in range(2):
            if len(np.unique(named[alike, end])) >= several:
                hosts[example, end] = 0
    return examples._replace(rows=examples.rows._replace(hosts=hosts))


def _worth(examples: Examples, scaler: Scaler) -> NDArray[np.float64]:
    """Only false alarms have any, since only pinning stops them, and less if they repeat an older one."""
    false_alarm = (examples.rows.label == BENIGN) & (examples.novelty >= 1)
    alarms, worth = examples.take(false_alarm), np.zeros(len(false_alarm))
    older = np.triu(_same_hosts(alarms.rows, alarms.rows), 1)
    worth[false_alarm] = _apart(alarms, scaler).min(axis=1, where=older, initial=1)
    return worth


def _apart(examples: Examples, scaler: Scaler) -> NDArray[np.float32]:
    """Each example's distance to each other with the same label, as a share of the other's reach."""
    rows, reach = examples.rows, _reach(examples, scaler)
    return np.where(rows.label[:, None] == rows.label, distances(scaler, rows, rows) / reach, np.inf)


def _reach(examples: Examples, scaler: Scaler) -> Any:
    """A benign example reaches far if it has hosts to confine it, or an alarm to stop."""
    rows = examples.rows
    wide = (rows.label == BENIGN) & ((rows.hosts != 0).any(axis=1) | (examples.novelty >= 1))
    return tuning.LEAST_REACH + tuning.WIDE_REACH * wide * (scaler.scale(rows.numeric) ** 2).sum(axis=1)


def _same_hosts(rows: Any, pinned: Any) -> Any:
    """A pinned host of 0 stands for any."""
    client, server = (
        (rows.hosts[:, end, None] == pinned.hosts[:, end]) | (pinned.hosts[:, end] == 0) for end in (0, 1)
    )
    return client & server
