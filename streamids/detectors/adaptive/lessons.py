"""Late labels, pinned so that each decides the flows that resemble it.

Training moves a model a little, and forgets in time. An analyst who marks an alert expects it to stop
at once and to stay stopped, and a correction to undo exactly that. Lessons are kept newest first.

Known weakness: where records have no addresses, a benign label also covers any attack that looks like it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.detectors.adaptive.memory import Labelled
from streamids.detectors.adaptive.nearest import OUT_OF_REACH, category_distance, nearest
from streamids.detectors.adaptive.standardise import Moments
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

SIZE = 512
ANY_HOST = 0
# A lesson reaches this share of its own distance from normal traffic: what is far out varies more.
WIDE_REACH, NARROW_REACH = 0.35, 0.05
LEAST_REACH = 0.2
OTHER_HOSTS = 1e3
# A benign lesson that lacks a feature holds while the feature is within this many deviations.
UNREMARKABLE = 2.0


def may_apply(lessons: Labelled, rows: Any, flagged: jax.Array) -> jax.Array:
    """Whether any lesson could change a verdict. It is far cheaper than `recall`."""
    label, own = lessons.rows.label, _same_hosts(rows.hosts, lessons.rows.hosts)
    accuses, excuses = label == ATTACK, flagged[:, None] & (label == BENIGN)
    return jnp.any(own & (accuses | excuses)) | (flagged.any() & accuses.any())


def recall(lessons: Labelled, normal: Moments, rows: Any, flagged: Any, trusted: Any) -> tuple[Any, Any]:
    """The label and class of each row's nearest lesson; UNKNOWN if none reaches it."""
    standard, pinned = normal.standardise(rows.numeric), normal.standardise(lessons.rows.numeric)
    label, known = lessons.rows.label, ~jnp.isnan(lessons.rows.numeric)
    excess = jnp.maximum(jnp.abs(standard) - UNREMARKABLE, 0)
    weights = jnp.hstack([known, -2 * pinned, ~known & (label == BENIGN)[:, None]])
    remoteness = (pinned**2).sum(axis=1)
    distance = jnp.hstack([standard**2, standard, excess**2]) @ weights.T + remoteness
    distance += category_distance(rows.codes, lessons.rows.codes)

    own = _same_hosts(rows.hosts, lessons.rows.hosts)
    decides = own & (label != UNKNOWN) & (distance <= _reach(lessons, remoteness, trusted))
    # An attack lesson also names the class of any host's anomaly that its own lessons leave open.
    names = flagged[:, None] & (label == ATTACK) & (distance <= LEAST_REACH + WIDE_REACH * remoteness)
    # Of two lessons that are as good as alike, the newer holds.
    distance += np.linspace(0.01, 0.1, SIZE, dtype=np.float32) + OTHER_HOSTS * ~own
    least, which = nearest(jnp.where(decides | names, distance, OUT_OF_REACH))
    return jnp.where(least < OUT_OF_REACH / 2, label[which], UNKNOWN), lessons.rows.attack_class[which]


def pin(lessons: Labelled, newer: Labelled, normal: Moments) -> Labelled:
    """Add lessons, in place of any with their keys. Where room is short, repeats go first."""
    merged = _widened(newer, normal).followed_by(lessons)
    merged.rows.label[len(newer.key) :][np.isin(lessons.key, newer.key)] = UNKNOWN
    held = merged.rows.label != UNKNOWN
    worth = _worth(merged, normal) if held.sum() > SIZE else 1
    return merged.take(np.sort(np.argsort(-np.where(held, worth, -1), kind="stable")[:SIZE]))


def _widened(lessons: Labelled, normal: Moments) -> Labelled:
    """Free each end at which the samples of one alert differ, such as the targets of a scanner.

    Features cannot tell a backup from a theft, so a lesson holds only for the hosts that it names.
    """
    named = lessons.rows.hosts
    hosts = named.copy()
    for lesson, alike in enumerate(_apart(lessons, normal) <= 1 if named.any() else ()):
        for end in range(2):
            if len(np.unique(named[alike, end])) >= max(3, alike.sum() / 3):
                hosts[lesson, end] = ANY_HOST
    return lessons._replace(rows=lessons.rows._replace(hosts=hosts))


def _worth(lessons: Labelled, normal: Moments) -> NDArray[np.float64]:
    """False alarms come first, since only a lesson stops them; then whatever repeats no older lesson."""
    false_alarm = (lessons.rows.label == BENIGN) & (lessons.novelty >= 1)
    worth = false_alarm.astype(float)
    if false_alarm.sum() > SIZE // 2:
        alarms = lessons.take(false_alarm)
        older = np.triu(_same_hosts(alarms.rows.hosts, alarms.rows.hosts), 1)
        worth[false_alarm] = _apart(alarms, normal).min(axis=1, where=older, initial=1)
    return np.where(false_alarm, worth, 0.01)


def _apart(lessons: Labelled, normal: Moments) -> NDArray[np.float32]:
    """Each lesson's distance to each other that says the same, as a share of the other's reach."""
    pinned, label = normal.standardise(lessons.rows.numeric), lessons.rows.label
    squares = (pinned**2).sum(axis=1)
    distance = np.abs(squares[:, None] + squares - 2 * pinned @ pinned.T)
    distance += category_distance(lessons.rows.codes, lessons.rows.codes)
    return np.where(label[:, None] == label, distance / _reach(lessons, squares), np.inf)


def _reach(lessons: Labelled, remoteness: Any, trusted: Any = np.False_) -> Any:
    benign, scoped = lessons.rows.label == BENIGN, (lessons.rows.hosts != ANY_HOST).any(axis=1)
    # With no hosts to confine it, a benign label reaches far only if it has an alarm to stop, and an
    # attack label only until the head, which weighs all labels, can take over.
    excuses = WIDE_REACH * benign * (lessons.novelty + scoped).clip(max=1) ** 4
    accuses = NARROW_REACH * (~benign & (scoped | ~trusted))
    return LEAST_REACH + (excuses + accuses) * remoteness


def _same_hosts(hosts: Any, pinned: Any) -> Any:
    client, server = (
        (hosts[:, end, None] == pinned[:, end]) | (pinned[:, end] == ANY_HOST) for end in (0, 1)
    )
    return client & server
