"""The alerts, each in its newest form, with what people have done about them."""

import math
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import orjson

from streamids.alerts.shapes import native
from streamids.alerts.triage import Triage
from streamids.web import search
from streamids.web.bounded import trim
from streamids.web.labels import Labels
from streamids.web.marks import SEVERITY_ORDER, standing

Message = dict[str, Any]

MOST_ALERTS = 5000
LISTED = 300
OPEN = ("new", "acknowledged")

_BRIEF = ("id", "severity", "status", "kind", "title", "flows", "first_time", "last_time", "site", "ended")


class _Alert(NamedTuple):
    brief: Message
    first_at: dict[str, float]
    """When it first had each severity."""
    searched: search.Index
    whole: bytes
    """As JSON: a tenth of the memory that its objects take."""


class Queue:
    def __init__(self, labels: Labels) -> None:
        self.alerts: dict[str, _Alert] = {}
        self.triage: defaultdict[str, set[Triage]] = defaultdict(set)
        self._labels = labels

    def add(self, message: Message) -> None:
        alert = native(message)
        brief = {name: alert[name] for name in _BRIEF}
        brief |= {name: alert[name] + 0 for name in ("risk", "updated", "revision")}
        brief |= {"order": SEVERITY_ORDER[alert["severity"]], "host": _host(alert)}
        held = self.alerts.get(alert["id"])
        first_at = held.first_at if held else {}
        first_at[alert["severity"]] = min(first_at.get(alert["severity"], math.inf), alert["updated"])
        if not held or _version(held.brief) < _version(brief):
            self.alerts[alert["id"]] = _Alert(brief, first_at, search.index(alert), orjson.dumps(alert))
            trim(self.alerts, MOST_ALERTS, self._worth)

    def add_triage(self, triage: Triage) -> None:
        self.triage[triage.id].add(triage)

    def history(self, alert_id: str) -> list[Triage]:
        return sorted(self.triage.get(alert_id, ()), key=lambda each: each.time)

    def rows(self, words: str = "") -> list[Message]:
        matches = search.parse(words)
        return [self._row(name) for name, held in self.alerts.items() if matches(held.searched)]

    def listing(self, words: str = "", severity: str = "", state: str = "") -> Message:
        """Each filter's counts are those that choosing it would give."""
        kinds = {(host["site"], host["address"]): host["serious_kinds"] for host in self.hosts()}
        found = [row | {"host_kinds": kinds.get((row["site"], row["host"]), 0)} for row in self.rows(words)]
        if not (words or state):  # an alert that no longer stands is listed only for those who look for it
            found = [row for row in found if not row["ended"] or row["label"] or row["state"] in OPEN]
        of_state = [row for row in found if state in ("", *_states(row))]
        of_severity = [row for row in found if severity in ("", row["severity"])]
        chosen = [row for row in of_state if severity in ("", row["severity"])]
        chosen.sort(key=_urgency, reverse=True)
        return {
            "counts": Counter(row["severity"] for row in of_state),
            "states": Counter(name for row in of_severity for name in _states(row)),
            "total": len(chosen),
            "alerts": chosen[:LISTED],
        }

    def hosts(self) -> list[Message]:
        """Those with open alerts. Several kinds of alert on one host suggest stages of one intrusion."""
        by_host = defaultdict(list)
        for row in self.rows():
            if row["host"] and row["state"] in OPEN and not row["ended"]:
                by_host[row["site"], row["host"]].append(row)
        hosts = [
            {
                "site": site,
                "address": address,
                "alerts": len(rows),
                "kinds": sorted({row["kind"] for row in rows}),
                "serious_kinds": len({row["kind"] for row in rows if row["severity"] != "low"}),
                **{name: max(rows, key=lambda row: row["risk"])[name] for name in ("risk", "severity")},
                "last_time": max(row["last_time"] or row["updated"] for row in rows),
            }
            for (site, address), rows in by_host.items()
        ]
        return sorted(hosts, key=lambda host: (-host["serious_kinds"], -host["risk"], -len(host["kinds"])))

    def alert(self, alert_id: str) -> Message | None:
        if not (held := self.alerts.get(alert_id)):
            return None
        history = [each.model_dump() for each in self.history(alert_id)]
        return orjson.loads(held.whole) | self._row(alert_id) | {"history": history}

    def every_alert(self) -> list[Message]:
        return [orjson.loads(held.whole) for held in self.alerts.values()]

    def _row(self, alert_id: str) -> Message:
        held, history, labelled = self.alerts[alert_id], self.history(alert_id), self._labels.of(alert_id)
        stands = standing(held.brief, held.first_at, history, labelled["label"])
        return held.brief | labelled | stands._asdict() | {"notes": sum(bool(each.note) for each in history)}

    def _worth(self, alert_id: str) -> tuple[bool, bool, float]:
        row = self._row(alert_id)
        return row["state"] == "acknowledged", row["severity"] != "low", row["updated"]


def _version(brief: Message) -> tuple[float, int]:
    return brief["updated"], brief["revision"]


def _states(row: Message) -> list[str]:
    return [row["state"], *["noted"] * bool(row["notes"])]


def _urgency(row: Message) -> tuple[bool, int, bool, int, float, str]:
    """Updates leave it alone, so that rows do not trade places at each one."""
    began = row["first_time"] or 0
    return row["state"] in OPEN, row["order"], row["host_kinds"] > 1, row["risk"], began, row["id"]


def _host(alert: Message) -> str | None:
    """The source, unless the alert is about what was done to one target."""
    sources, targets = alert["sources"], alert["destinations"]
    is_target = targets["count"] == 1 and (sources["count"] > 1 or alert["direction"] == "inbound")
    top = (targets if is_target and not alert["technique"] else sources)["top"]
    return top[0]["value"] if top else None
