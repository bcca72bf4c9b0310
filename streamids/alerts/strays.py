"""Stray flows share their host's alert. This watches for a conversation that deserves its own."""

from streamids.alerts.alert import Alert
from streamids.alerts.assessment import CROWD, PERSISTENT, insistence, is_flood, persistence, upload_size
from streamids.alerts.tally import Tally, distinct, only, variety

_WATCHED = 24
_SPLITS, _SPLITS_PER_SERVICE = 12, 3
_FAR_MORE = 10
_NEARLY_MEDIUM = 0.8
_UNSEEN = [0, 0, -1]


def conversation_of(tally: Tally) -> str | None:
    target, channel = only(tally["destinations"]), only(tally["channels"])
    return f"{target} {channel}" if target and channel else None


def watch(pool: Alert, tally: Tally) -> None:
    if conversation := conversation_of(tally):
        others = [item for item in pool.conversations.items() if item[0] != conversation]
        pool.conversations = dict([*others, (conversation, _seen_with(pool, tally))][-_WATCHED:])


def stands_out(pool: Alert | None, tally: Tally, direction: str | None) -> bool:
    flows, minutes, _ = _seen_with(pool, tally)
    size = max(persistence(flows, minutes) / PERSISTENT, upload_size(tally, direction))
    hammering = flows >= PERSISTENT and tally["unanswered"] == tally["flows"]
    return hammering or size * insistence(tally, direction) >= _NEARLY_MEDIUM


def stands_out_from_crowd(alert: Alert, tally: Tally, direction: str | None) -> bool:
    """Whether one source does far more than the others that go to the same target."""
    crowd = alert.tally
    source, sources = only(tally["sources"]), variety(crowd["sources"])
    if source is None or source == only(crowd["sources"]):
        return False
    flows = crowd["sources"]["top"].get(source, 0) + tally["flows"]
    busy = sources >= CROWD and flows >= max(PERSISTENT, _FAR_MORE * crowd["flows"] / sources)
    usual_upload = max(upload_size(crowd, direction) / sources, alert.largest_split)
    return busy or upload_size(tally, direction) >= max(1, _FAR_MORE * usual_upload)


def leave_crowd(crowd: Alert, tally: Tally, direction: str | None) -> bool:
    """Let a source that stands out leave, unless too many have."""
    if crowd.is_probes or crowd.split_off >= _SPLITS or not stands_out_from_crowd(crowd, tally, direction):
        return False
    crowd.split_off += 1
    crowd.largest_split = max(crowd.largest_split, upload_size(tally, direction))
    return True


def has_room(pairs: list[Alert], tally: Tally, direction: str | None) -> bool:
    """Whether a host with these conversations in alerts of their own may have one more."""
    if is_flood(tally) or upload_size(tally, direction) >= _NEARLY_MEDIUM:
        return len(pairs) < 2 * _SPLITS
    # A host that keeps calling many peers on one service is working through a pool of servers.
    alike = [pair for pair in pairs if only(pair.tally["channels"]) == only(tally["channels"])]
    return len(pairs) < _SPLITS and len(alike) < _SPLITS_PER_SERVICE


def seen_earlier(pool: Alert | None, tally: Tally) -> list[int]:
    return _seen(pool, tally)[:2]


def _seen(pool: Alert | None, tally: Tally) -> list[int]:
    return pool.conversations.get(conversation_of(tally) or "", _UNSEEN) if pool else _UNSEEN


def _seen_with(pool: Alert | None, tally: Tally) -> list[int]:
    flows, minutes, last = _seen(pool, tally)
    if recent := tally["timeline"]["recent"]:
        minutes += distinct(tally["timeline"]["sketch"]) - (recent[0][0] == last)
        last = recent[-1][0]
    return [flows + tally["flows"], minutes, last]
