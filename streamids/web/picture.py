"""The deployment as its output topics show it, in bounded memory.

Messages may be added in any order and more than once: the newest form of each thing stands.
"""

import heapq
import math
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson

from streamids.alerts.shapes import native
from streamids.web.charts import Trace, chart_series
from streamids.worker.labels.message import Label

Message = dict[str, Any]

MOST_ALERTS = 5000
MOST_REQUESTS = 500
MOST_LABELS = 20_000
LISTED = 300

_BRIEF = ("id", "severity", "risk", "status", "title", "flows", "last_time", "updated", "likely_class")


class _Alert(NamedTuple):
    brief: Message
    revision: int
    severities: dict[str, float]
    """When it first had each severity."""
    words: str
    whole: bytes
    """As JSON: a tenth of the memory that its objects take."""


class Picture:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.problems: dict[str, str] = {}
        """What is keeping it from being up to date."""
        self._alerts: dict[str, _Alert] = {}
        self._requests: dict[str, Message] = {}
        self._labels: dict[str, Message] = {}
        self._latest: dict[tuple[str, int], dict[str | None, Message]] = {}
        self._traces: dict[tuple[str, int, str], Trace] = {}

    def add_alert(self, message: Message, written: float) -> None:
        alert = native(message)
        held = self._alerts.get(alert["id"])
        severities = held.severities if held else {}
        severities[alert["severity"]] = min(severities.get(alert["severity"], math.inf), alert["updated"])
        if held and (held.brief["updated"], held.revision) >= (alert["updated"], alert["revision"]):
            return
        brief = {name: alert[name] for name in _BRIEF}
        self._alerts[alert["id"]] = _Alert(
            brief, alert["revision"], severities, _words(alert), orjson.dumps(alert)
        )
        _trim(
            self._alerts, MOST_ALERTS, lambda each: (each.brief["severity"] != "low", each.brief["updated"])
        )

    def add_request(self, message: Message, written: float) -> None:
        shown = {name: message[name] for name in ("id", "score", "threshold", "anomaly", "flow", "example")}
        self._requests[message["id"]] = shown | {"written": written}
        _trim(self._requests, MOST_REQUESTS, lambda request: request["written"])

    def add_label(self, label: Label, written: float) -> None:
        time = label.time.timestamp() if label.time else written
        if self._labels.get(label.id, {"time": time})["time"] <= time:
            self._labels[label.id] = label.model_dump() | {"time": time}
            _trim(self._labels, MOST_LABELS, lambda each: each["time"])

    def add_metrics(self, message: Message, written: float) -> None:
        message["time"] = float(message.get("time", written))
        place, layout = (str(message["topic"]), int(message["partition"])), message["layout"]
        if layout:
            self._traces.setdefault((*place, layout), Trace()).add(message)
        layouts = self._latest.setdefault(place, {})
        held = layouts.get(layout)
        if not held or _progress(held) <= _progress(message):
            layouts[layout] = message if "alerting" in message or not held else held | message

    def alerts(self, search: str = "", severity: str = "") -> Message:
        terms = search.casefold().split()
        found = [held.brief for held in self._alerts.values() if all(term in held.words for term in terms)]
        chosen = [brief for brief in found if severity in ("", brief["severity"])]
        top = heapq.nlargest(
            LISTED, chosen, lambda brief: (not self._is_dismissed(brief), brief["risk"], brief["updated"])
        )
        return {
            "counts": Counter(brief["severity"] for brief in found),
            "total": len(chosen),
            "alerts": [
                brief | {"label": self._labels.get(brief["id"]), "dismissed": self._is_dismissed(brief)}
                for brief in top
            ],
        }

    def alert(self, alert_id: str) -> Message | None:
        held = self._alerts.get(alert_id)
        return orjson.loads(held.whole) | {"label": self._labels.get(alert_id)} if held else None

    def every_alert(self) -> list[Message]:
        return [orjson.loads(held.whole) for held in self._alerts.values()]

    def requests(self) -> list[Message]:
        waiting = [request for request in self._requests.values() if request["id"] not in self._labels]
        return sorted(waiting, key=lambda request: -request["written"])

    def partitions(self) -> list[Message]:
        """Each model's latest metrics. A partition with no model yet has one row, of no layout."""
        return [
            message
            for _, layouts in sorted(self._latest.items())
            for layout, message in layouts.items()
            if layout or len(layouts) == 1
        ]

    def totals(self) -> Message:
        newest = [max(layouts.values(), key=_progress) for layouts in self._latest.values()]
        totals = {
            name: sum(m.get(name) or 0 for m in newest) for name in ("verdicts", "rejected", "skipped", "lag")
        }
        return totals | {
            "to_triage": sum(
                held.brief["severity"] != "low" and key not in self._labels
                for key, held in self._alerts.items()
            ),
            "requests": len(self.requests()),
            "problem": min(self.problems.copy().values(), default=None),
        }

    def charts(self, seconds: float, now: float) -> Message:
        return chart_series(list(self._traces.values()), seconds, now)

    def _is_dismissed(self, brief: Message) -> bool:
        """Marked benign, and not become more severe since. Such an alert goes to the bottom of the queue."""
        label = self._labels.get(brief["id"])
        if not label or label["label"] != "benign":
            return False
        return self._alerts[brief["id"]].severities[brief["severity"]] <= label["time"]


def _progress(metrics: Message) -> tuple[float, int]:
    return metrics["time"], metrics["cumulative"]["records"]


def _words(alert: Message) -> str:
    listed = (
        each["value"] for name in ("sources", "destinations", "services") for each in alert[name]["top"]
    )
    ids = (sample[name] for sample in alert["samples"] for name in ("id", "sensor_id", "community_id"))
    own = (alert[name] for name in ("id", "title", "summary", "kind", "status", "direction", "likely_class"))
    return " ".join(filter(None, (*own, *listed, *ids))).casefold()


def _trim(held: dict[str, Any], most: int, worth: Callable[[Any], Any]) -> None:
    """A tenth over the limit, drop back to it: one sort then pays for many additions."""
    if len(held) > most * 1.1:
        for key in sorted(held, key=lambda key: worth(held[key]))[:-most]:
            del held[key]
