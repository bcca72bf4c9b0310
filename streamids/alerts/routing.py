"""Which alert a summary belongs to.

An alert is found by its key:

    probes TARGET DAY        unanswered flows from the Internet
    target TARGET SERVICE    other inbound flows, and the same flow from several sources
    pair SOURCE TARGET SERVICE    a conversation that persists or is large
    source SOURCE OUTCOME    a host's other flows; if unanswered and wide, a scan
    records LAYOUT GROUP     records without addresses

A host's first stray flow opens its `source` alert. That alert narrows to a `pair` or widens to a
`target` under the same id as the picture fills in, so an attack is one alert from its first flow.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

from streamids.alerts.alert import ID_PREFIX, Alert
from streamids.alerts.assessment import FLOOD_PER_MINUTE, LARGE_UPLOAD, is_flood
from streamids.alerts.clock import DAY
from streamids.alerts.tally import Tally, distinct, merged, only, top_share, variety

ANY = "*"
# Beyond these, further targets, groups and conversations share an alert.
PROBED_TARGETS_PER_DAY = 64
GROUPS_PER_LAYOUT = 24
SPLITS_PER_SOURCE = 8

REOPENS_WITHIN = 1.5 * DAY
_SURGE_SOURCES = 8
_SPLIT_MINUTES = 5
_SPLIT_FLOWS = 100
_WATCHED_CONVERSATIONS = 24

Summary = dict[str, Any]


class Router:
    def __init__(self, quiet: float, alerts: Iterable[Alert] = ()) -> None:
        self._quiet = quiet
        self._by_key: dict[str, Alert] = {}
        self._family_sizes: Counter[str] = Counter()
        for alert in alerts:
            self._index(alert)

    def place(self, summary: Summary) -> Alert:
        """Add the flows to their alert, which may be a new one."""
        key = self._key(summary)
        alert = self._find(key, summary)
        if alert is None:
            alert = _opened(key, summary)
        else:
            self.forget(alert)
            alert.tally = merged(alert.tally, summary["tally"])
        if direction := summary["direction"]:
            alert.directions[direction] = alert.directions.get(direction, 0) + summary["tally"]["flows"]
        if key.startswith("source"):
            _watch(alert, summary["tally"])
        if summary["timed"] and _surging(alert.tally, summary["tally"]):
            alert.surge_until = max(alert.surge_until, summary["tally"]["last"] + 60)
        alert.stream, alert.clock = summary["stream"], summary["clock"]
        alert.reassess()
        self._index(alert)
        return alert

    def forget(self, alert: Alert) -> None:
        for key in _keys(alert):
            if self._by_key.get(key) is alert:
                del self._by_key[key]
                self._count(key, -1)

    def _index(self, alert: Alert) -> None:
        for key in _keys(alert):
            self._count(key, key not in self._by_key)
            self._by_key[key] = alert

    def _count(self, key: str, change: int) -> None:
        if key.startswith(("probes", "records")):
            family = " ".join(key.split(" ")[:2])
            self._family_sizes[family] += change

    def _find(self, key: str, summary: Summary, within: float = REOPENS_WITHIN) -> Alert | None:
        alert = self._by_key.get(key)
        if alert is None or alert.timed != summary["timed"]:
            return None
        first = summary["tally"]["first"]
        # A pool of strays starts afresh each day, or it would grow into a pattern by chance.
        stale = key.startswith("source") and alert.kind == "unusual" and first > alert.tally["first"] + DAY
        return None if stale or first > alert.tally["last"] + within else alert

    def _key(self, summary: Summary) -> str:
        tally = summary["tally"]
        if not tally["sources"]["top"] and not tally["destinations"]["top"]:
            return self._limited(
                f"records {summary['layout'].replace(' ', '_')}", _group(tally), GROUPS_PER_LAYOUT
            )
        source, target = only(tally["sources"]), only(tally["destinations"])
        surge = self._find(f"surge {target}", summary)
        if surge and tally["first"] <= surge.surge_until and self._find(surge.key, summary):
            return surge.key
        if summary["direction"] == "inbound" and _unanswered(tally):
            day = f"probes {int(tally['last'] // DAY)}"
            return (
                f"{day} {target}" if is_flood(tally) else self._limited(day, target, PROBED_TARGETS_PER_DAY)
            )
        if summary["direction"] == "inbound" or not source:
            return self._target_key(summary)
        return self._source_key(summary, source)

    def _target_key(self, summary: Summary) -> str:
        key = f"target {_aim(summary['tally'])}"
        if not self._find(key, summary) and (lone := self._find(f"lone {_aim(summary['tally'])}", summary)):
            self._rekey(lone, key)
        return key

    def _source_key(self, summary: Summary, source: str) -> str:
        tally = summary["tally"]
        pool_key = f"source {source} {'unanswered' if _unanswered(tally) else 'answered'}"
        conversation = _conversation(tally)
        pair_key = f"pair {source} {conversation}"
        if conversation and self._find(pair_key, summary):
            return pair_key
        pool = self._find(pool_key, summary)
        scan = self._find(f"source {source} unanswered", summary, self._quiet)
        scanning = scan is not None and scan.kind == "scan"
        if only(tally["destinations"]) and not scanning:
            lone = self._find(f"lone {_aim(tally)}", summary, self._quiet)
            if self._find(f"target {_aim(tally)}", summary) or (
                lone and only(lone.tally["sources"]) != source
            ):
                return self._target_key(summary)
        if conversation and _stands_out(pool, conversation, tally):
            if pool and _conversation(pool.tally) == conversation:
                self._rekey(pool, pair_key)
            elif pool and pool.split_off >= SPLITS_PER_SOURCE:
                return pool_key
            elif pool:
                pool.split_off += 1
            return pair_key
        return scan.key if scan and scanning and _found_by(scan.tally, tally) else pool_key

    def _limited(self, family: str, member: str | None, limit: int) -> str:
        key = f"{family} {member or ANY}"
        return key if key in self._by_key or self._family_sizes[family] < limit else f"{family} {ANY}"

    def _rekey(self, alert: Alert, key: str) -> None:
        self.forget(alert)
        alert.key, alert.conversations = key, {}
        self._index(alert)


def _opened(key: str, summary: Summary) -> Alert:
    first_flow = f"{summary['stream']} {summary['offset']} {summary['tally']['first'] // DAY}"
    # A day's probes have the same id whichever partition reports first.
    digest = hashlib.sha256((key if key.startswith("probes") else first_flow).encode())
    given = {name: summary[name] for name in ("layout", "timed", "tally", "stream", "clock")}
    return Alert(id=ID_PREFIX + digest.hexdigest()[:16], key=key, **given)


def _keys(alert: Alert) -> list[str]:
    """Its key, and the other names under which it can be found."""
    keys, tally = [alert.key], alert.tally
    target = only(tally["destinations"])
    if target and alert.surge_until:
        keys.append(f"surge {target}")
    if target and alert.key.startswith(("source", "pair")) and only(tally["channels"]):
        keys.append(f"lone {_aim(tally)}")
    return keys


def _surging(whole: Tally, latest: Tally) -> bool:
    if top_share(whole["sources"], whole["flows"]) > 0.5 or variety(whole["sources"]) < _SURGE_SOURCES:
        return False
    seconds = latest["last"] - latest["first"]
    burst = latest["flows"] >= max(_SURGE_SOURCES, seconds * FLOOD_PER_MINUTE / 60)
    return burst or is_flood(latest) or whole["timeline"]["recent"][-1][1] >= FLOOD_PER_MINUTE


def _unanswered(tally: Tally) -> bool:
    return tally["unanswered"] * 2 > tally["flows"]


def _aim(tally: Tally) -> str:
    """Unanswered flows at one target belong together whatever their ports."""
    target = only(tally["destinations"])
    if _unanswered(tally):
        return f"{target or ANY} unanswered"
    return f"{target} {only(tally['channels']) or ANY}" if target else ANY


def _conversation(tally: Tally) -> str | None:
    target, channel = only(tally["destinations"]), only(tally["channels"])
    return f"{target} {channel}" if target and channel else None


def _group(tally: Tally) -> str | None:
    families = {channel.partition(" ")[0] for channel in tally["channels"]["top"]}
    return only(tally["classes"]) or (families.pop() if len(families) == 1 else None)


def _seen_with(pool: Alert | None, conversation: str, tally: Tally) -> list[int]:
    flows, minutes, last = (pool.conversations if pool else {}).get(conversation, (0, 0, -1))
    recent = tally["timeline"]["recent"]
    if not recent:
        return [flows + tally["flows"], 0, -1]
    fresh = distinct(tally["timeline"]["sketch"]) - (recent[0][0] == last)
    return [flows + tally["flows"], minutes + fresh, recent[-1][0]]


def _watch(pool: Alert, tally: Tally) -> None:
    if conversation := _conversation(tally):
        seen = _seen_with(pool, conversation, tally)
        others = [item for item in pool.conversations.items() if item[0] != conversation]
        pool.conversations = dict([*others, (conversation, seen)][-_WATCHED_CONVERSATIONS:])


def _stands_out(pool: Alert | None, conversation: str, tally: Tally) -> bool:
    flows, minutes, _ = _seen_with(pool, conversation, tally)
    surplus = (tally["src_bytes"] or 0) - (tally["dst_bytes"] or 0)
    return flows >= _SPLIT_FLOWS or minutes >= _SPLIT_MINUTES or surplus >= LARGE_UPLOAD / 2


def _found_by(scan: Tally, tally: Tally) -> bool:
    """Whether answered flows are the open ports that a scan came upon."""
    return any(
        top_share(scan[spread], scan["flows"]) > 0.5 and only(tally[spread]) in scan[spread]["top"]
        for spread in ("destinations", "channels")
    )
