"""Which snapshots of a partition are kept: a few recent ones, and ever fewer older ones."""

from collections.abc import Sequence

LATEST = 2
# (length of a period in seconds, how many of the latest periods keep their first snapshot)
PERIODS = ((600, 2), (3600, 4), (6 * 3600, 3), (86_400, 7))


def worth_keeping(times: Sequence[float], periods: Sequence[tuple[int, int]] = PERIODS) -> set[int]:
    """Indexes into `times`, which run from the oldest snapshot to the newest.

    Only periods with a snapshot count, so that a long stop does not wipe the history.
    """
    kept = set(range(len(times))[-LATEST:])
    for seconds, count in periods:
        firsts: dict[float, int] = {}
        for index, time in enumerate(times):
            firsts.setdefault(time // seconds, index)
        kept.update(list(firsts.values())[-count:])
    return kept
