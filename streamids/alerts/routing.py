"""Which alert a summary belongs to.

A host's first stray flow opens its `source` alert. That alert narrows to a `pair` or widens to a
`target` under the same id as the picture fills in, so an attack is one alert from its first flow.
An alert with a past of its own does not turn into an attack, since someone may have dismissed it:
the attack gets a new one.
"""

import hashlib
from typing import Any

from streamids.alerts.alert import ID_PREFIX, Alert
from streamids.alerts.assessment import FLOOD_PER_MINUTE, assess, is_flood
from streamids.alerts.clock import DAY
from streamids.alerts.keys import AlertIndex, aim, pool_key
from streamids.alerts.strays import (
    conversation_of,
    has_room,
    leave_crowd,
    seen_earlier,
    stands_out,
    stands_out_from_crowd,
    watch,
)
from streamids.alerts.tally import Tally, merged, mostly_unanswered, only, ranked, top_share, variety

# Beyond these, further targets and groups share an alert.
PROBED_TARGETS_PER_DAY = 64
GROUPS_PER_LAYOUT = 24

_SURGE_SOURCES = 8
_SURGE_SECONDS = 60
_YOUNG_SECONDS = 300

Summary = dict[str, Any]


class Router:
    def __init__(self, quiet: float) -> None:
        self._quiet = quiet
        self.index = AlertIndex()

    def place(self, summary: Summary) -> Alert:
        """Add the flows to their alert, which may be a new one."""
        tally, key = summary["tally"], self._key(summary)
        alert = self._joined(key, summary) or self._opened(key, summary)
        if direction := summary["direction"]:
            alert.directions[direction] = alert.directions.get(direction, 0) + tally["flows"]
        if key.startswith("source"):
            alert.overfull |= bool(conversation_of(tally)) and stands_out(alert, tally, direction)
            watch(alert, tally)
        if summary["timed"] and _surging(alert.tally, tally):
            alert.surge_until = max(alert.surge_until, tally["last"] + _SURGE_SECONDS)
        alert.stream, alert.clock = summary["stream"], summary["clock"]
        alert.reassess()
        self.index.add(alert)
        return alert

    def _joined(self, key: str, summary: Summary) -> Alert | None:
        tally = summary["tally"]
        alert = self.index.find(key, tally)
        if alert is None:
            return None
        whole = merged(alert.tally, tally)
        if key.startswith("source") and alert.kind != "scan" and not alert.successor:
            alert.resumed |= tally["first"] > alert.tally["last"] + self._quiet
            if alert.resumed and assess(whole, summary["direction"], strays=True).kind == "scan":
                return None
        self.index.remove(alert)
        alert.tally = whole
        return alert

    def _opened(self, key: str, summary: Summary) -> Alert:
        tally = summary["tally"]
        first_flow = f"{summary['stream']} {summary['offset']} {tally['first'] // DAY}"
        given = {name: summary[name] for name in ("layout", "timed", "tally", "stream", "clock")}
        alert = Alert(ID_PREFIX + hashlib.sha256(first_flow.encode()).hexdigest()[:16], key, **given)
        alert.successor = self.index.find(key, tally) is not None
        if key.startswith("pair"):
            alert.earlier = seen_earlier(self.index.find(pool_key(tally), tally), tally)
        return alert

    def _key(self, summary: Summary) -> str:
        tally, direction = summary["tally"], summary["direction"]
        if not tally["sources"]["top"] and not tally["destinations"]["top"]:
            family = "records " + summary["layout"].replace(" ", "_")
            return self.index.limited(family, _group(tally), GROUPS_PER_LAYOUT)
        source, conversation = only(tally["sources"]), conversation_of(tally)
        pair = f"pair {source} {conversation}" if source and conversation else None
        if pair and self.index.find(pair, tally):
            return pair
        key = self._surge_key(tally)
        if key is None and direction == "inbound" and mostly_unanswered(tally):
            day = f"probes {int(tally['last'] // DAY)}"
            key = self.index.limited(day, only(tally["destinations"]), PROBED_TARGETS_PER_DAY)
        if key:
            return self._unless_flooded(key, tally) if key.startswith("probes") else key
        if direction == "inbound" or not source:
            return self._target_key(tally, pair, direction)
        return self._source_key(tally, pair, direction)

    def _surge_key(self, tally: Tally) -> str | None:
        """While a target is hit hard, answered and unanswered flows alike are part of it."""
        surge = self.index.find(f"surge {only(tally['destinations'])}", tally)
        if not surge or tally["first"] > surge.surge_until or self.index.find(surge.key, tally) is not surge:
            return None
        leading = [channel for channel, _ in ranked(surge.tally["channels"])[:1]]
        return surge.key if mostly_unanswered(tally) or only(tally["channels"]) in leading else None

    def _unless_flooded(self, key: str, tally: Tally) -> str:
        probes = self.index.find(key, tally)
        if not is_flood(tally) and not (probes and _flooding(merged(probes.tally, tally))):
            return key
        flood = f"target {aim(tally)}"
        young = probes and probes.tally["first"] > tally["first"] - _YOUNG_SECONDS
        if probes and young and not self.index.find(flood, tally):
            self.index.rekey(probes, flood)
        return flood

    def _target_key(self, tally: Tally, pair: str | None, direction: str | None) -> str:
        key = f"target {aim(tally)}"
        if crowd := self.index.find(key, tally):
            if pair and leave_crowd(crowd, tally, direction):
                return pair
        elif alike := self._alike(tally, direction):
            self.index.rekey(alike, key)
        return key

    def _alike(self, tally: Tally, direction: str | None) -> Alert | None:
        """Another source's alert about the same service: a current one or, if both matter, a recent one."""
        lone = self.index.find(f"lone {aim(tally)}", tally)
        if not lone or only(lone.tally["sources"]) == only(tally["sources"]):
            return None
        if stands_out_from_crowd(lone, tally, direction):
            return None
        current = tally["first"] <= lone.tally["last"] + self._quiet
        pool = self.index.find(pool_key(tally), tally)
        return (
            lone if current or (lone.key.startswith("pair") and stands_out(pool, tally, direction)) else None
        )

    def _source_key(self, tally: Tally, pair: str | None, direction: str | None) -> str:
        key = pool_key(tally)
        scan = self.index.find(f"source {only(tally['sources'])} unanswered", tally, self._quiet)
        scan = scan if scan and scan.kind == "scan" else None
        shared = self.index.find(f"target {aim(tally)}", tally) or self._alike(tally, direction)
        if shared and only(tally["destinations"]) and not scan:
            return self._target_key(tally, pair, direction)
        pool = self.index.find(key, tally)
        if pair and stands_out(pool, tally, direction):
            if not has_room(self.index.family(pair, tally), tally, direction):
                return key
            if pool and conversation_of(pool.tally) == conversation_of(tally):
                self.index.rekey(pool, pair)
            return pair
        return scan.key if scan and _found_by(scan.tally, tally) else key


def _flooding(tally: Tally) -> bool:
    """Whether a flood is going on now."""
    return is_flood(tally) and tally["timeline"]["recent"][-1][1] >= FLOOD_PER_MINUTE


def _surging(whole: Tally, latest: Tally) -> bool:
    """Whether this is a flood, or looks like the first seconds of one."""
    seconds = latest["last"] - latest["first"]
    burst = (
        variety(latest["sources"]) >= _SURGE_SOURCES and latest["flows"] >= seconds * FLOOD_PER_MINUTE / 60
    )
    return burst or is_flood(latest) or _flooding(whole)


def _group(tally: Tally) -> str | None:
    families = {channel.partition(" ")[0] for channel in tally["channels"]["top"]}
    return only(tally["classes"]) or (families.pop() if len(families) == 1 else None)


def _found_by(scan: Tally, tally: Tally) -> bool:
    """Whether answered flows are the open ports that a scan came upon."""
    return any(
        top_share(scan[spread], scan["flows"]) > 0.5 and only(tally[spread]) == ranked(scan[spread])[0][0]
        for spread in ("destinations", "channels")
    )
