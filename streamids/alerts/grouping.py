"""The second half of alerting, run once per deployment: summaries from every partition to alerts."""

from collections.abc import Iterable
from typing import Any

import orjson

from streamids.alerts.alert import Alert
from streamids.alerts.assessment import severity_of
from streamids.alerts.finding_alert import FindingAlert, id_of
from streamids.alerts.keys import REOPENS_WITHIN
from streamids.alerts.routing import Router
from streamids.alerts.settings import AlertSettings
from streamids.alerts.shapes import shaped

MAX_ALERTS = 1000
_EVICTED_AT_ONCE = 50

Message = dict[str, Any]


class Grouper:
    """Gives messages to publish, in the configured shape. The last one with an id stands.

    `now` is the wall clock, in seconds since the epoch. It only paces updates and closes idle alerts.
    """

    def __init__(self, settings: AlertSettings) -> None:
        self._settings = settings
        self._router = Router(settings.alert_quiet_seconds)
        # In the order in which they last had a flow.
        self._alerts: dict[str, Any] = {}
        self._stored: dict[str, str] = {}
        self._evicted: list[Message] = []
        self._now = 0.0

    def absorb(self, summaries: Iterable[dict[str, Any]], now: float) -> list[Message]:
        self.take(summaries, now)
        return self.tick(now)

    def take(self, summaries: Iterable[dict[str, Any]], now: float) -> None:
        """Like `absorb`, but what there is to publish waits for the next `tick`."""
        self._now = now
        for summary in summaries:
            if summary["type"] == "watermark":
                self._close_behind(summary["stream"], summary["clock"])
                continue
            if summary["type"] in ("finding", "withdrawal"):
                self._take_finding(summary)
                continue
            alert = self._router.place(summary)
            topic = summary["stream"].partition(":")[0]
            alert.site, alert.topics = self._settings.site_of(topic), sorted({*alert.topics, topic})
            self._alerts.pop(alert.id, None)
            self._alerts[alert.id] = alert
            alert.touched_at = now
            self._set_open(alert, True)
            if len(self._alerts) > MAX_ALERTS:
                self._evict()

    def tick(self, now: float) -> list[Message]:
        self._now = now
        for alert in self._alerts.values():
            if alert.open and abs(now - alert.touched_at) >= self._settings.alert_quiet_seconds:
                self._set_open(alert, False)
        due = [alert for alert in self._alerts.values() if alert.unpublished and self._due(alert)]
        return self._last_words() + [self._publish(alert) for alert in due]

    def flush(self) -> list[Message]:
        """Publish the updates that are being held back, and leave open alerts open."""
        return self._last_words() + [
            self._publish(each) for each in self._alerts.values() if each.unpublished
        ]

    def finish(self) -> list[Message]:
        """Close everything. Alerts that were already published in their final form are left out."""
        return self._last_words() + self._conclude(self._alerts.values())

    def dump(self) -> dict[str, Any]:
        """Alerts are kept as JSON text, so that only those that changed are encoded again."""
        for alert_id in self._alerts.keys() - self._stored.keys():
            self._stored[alert_id] = orjson.dumps(self._alerts[alert_id]).decode()
        alerts = [self._stored[alert_id] for alert_id in self._alerts]
        keys = orjson.dumps(self._router.index.dump()).decode()
        return {"alerts": alerts, "keys": keys, "evicted": list(self._evicted), "now": self._now}

    def restore(self, state: dict[str, Any]) -> None:
        stored = map(orjson.loads, state["alerts"])
        alerts: list[Any] = [(FindingAlert if "finding" in each else Alert)(**each) for each in stored]
        self._alerts = {alert.id: alert for alert in alerts}
        self._stored = dict(zip(self._alerts, state["alerts"], strict=True))
        self._router.index.restore(orjson.loads(state["keys"]), self._alerts)
        self._evicted, self._now = list(state["evicted"]), state["now"]

    def _take_finding(self, message: Any) -> None:
        alert = self._alerts.get(alert_id := id_of(message["key"]))
        withdrawn = message["type"] == "withdrawal"
        if alert is None and not withdrawn:
            alert = self._alerts[alert_id] = FindingAlert(alert_id, message)
        elif alert is None or (alert.withdrawn == withdrawn and (withdrawn or alert.finding == message)):
            return
        if not withdrawn:
            alert.finding, alert.clock = message, message["last_time"]
        alert.withdrawn, alert.touched_at = withdrawn, self._now
        self._set_open(alert, not withdrawn)

    def _close_behind(self, stream: str, watermark: float) -> None:
        """Only an alert's own stream closes it, since others may be hours ahead."""
        quiet_since = watermark - self._settings.alert_quiet_seconds
        for alert in self._alerts.values():
            if alert.open and alert.clock < quiet_since and alert.stream == stream:
                self._set_open(alert, False)

    def _due(self, alert: Alert) -> bool:
        # The distance is absolute because the next worker's clock may be behind this one's.
        waited = abs(self._now - alert.published_at) >= self._settings.alert_update_seconds
        return not alert.revision or waited or severity_of(alert.risk) != severity_of(alert.published_risk)

    def _evict(self) -> None:
        """Make room, at the cost of alerts too old to reopen, then of the low ones quiet longest."""
        horizon = next(reversed(self._alerts.values())).clock - REOPENS_WITHIN

        def worth(alert: Alert) -> tuple[bool, bool]:
            current = alert.open or alert.clock > horizon
            return current, current and (severity_of(alert.risk) != "low" or alert.kind == "probes")

        leaving = sorted(self._alerts.values(), key=worth)[:_EVICTED_AT_ONCE]
        self._evicted += self._conclude(leaving)
        for alert in leaving:
            if isinstance(alert, Alert):
                self._router.index.remove(alert)
            del self._alerts[alert.id]
            self._stored.pop(alert.id, None)

    def _last_words(self) -> list[Message]:
        messages, self._evicted = self._evicted, []
        return messages

    def _conclude(self, alerts: Iterable[Alert]) -> list[Message]:
        unfinished = [alert for alert in alerts if alert.open or alert.unpublished]
        for alert in unfinished:
            self._set_open(alert, False)
        return [self._publish(alert) for alert in unfinished]

    def _set_open(self, alert: Alert, state: bool) -> None:
        alert.open, alert.unpublished = state, True
        self._stored.pop(alert.id, None)

    def _publish(self, alert: Alert) -> Message:
        alert.revision += 1
        alert.published_at, alert.published_risk, alert.unpublished = self._now, alert.risk, False
        self._stored.pop(alert.id, None)
        return shaped(alert.message(), self._settings.alert_format)
