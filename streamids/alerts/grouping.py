"""The second half of alerting, run once per deployment: summaries and findings to alerts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import orjson

from streamids.alerts.alert import Alert, Message
from streamids.alerts.exemptions import ALLOWED_BY
from streamids.alerts.finding_alert import FindingAlert
from streamids.alerts.finding_index import FindingIndex
from streamids.alerts.flow_alert import FlowAlert
from streamids.alerts.flow_index import FlowIndex
from streamids.alerts.held import HeldAlerts
from streamids.alerts.identities import Identities
from streamids.alerts.migrations import current_state, current_summary
from streamids.alerts.outbreak import Outbreak
from streamids.alerts.repeats import HighWaterMarks
from streamids.alerts.settings import AlertSettings

_STORED: dict[str, type[Alert]] = {"flows": FlowAlert, "finding": FindingAlert, "outbreak": Outbreak}


class Grouper:
    """Gives messages to publish, in the configured shape. The last one with an id stands.

    `now` is the wall clock, in seconds since the epoch. It only paces updates and closes idle alerts.
    """

    def __init__(self, settings: AlertSettings) -> None:
        self._settings = settings
        self._held = held = HeldAlerts(settings)
        self._flows, self._findings = FlowIndex(held), FindingIndex(held)
        self._marks = HighWaterMarks()
        self.exemptions = held.exemptions
        """Call `review` after changing them."""

    def absorb(self, summaries: Iterable[Any], now: float) -> list[Message]:
        self.take(summaries, now)
        return self.tick(now)

    def take(self, summaries: Iterable[Any], now: float) -> None:
        """Like `absorb`, but what there is to publish waits for the next `tick`."""
        self._held.now, found = now, False
        for summary in summaries:
            match summary["type"]:
                case "finding":
                    found |= self._findings.place(summary) is not None
                case "withdrawal":
                    if flagged := self._findings.withdraw(summary["key"]):
                        self._place(flagged)
                case "watermark":
                    self._close_behind(summary["stream"], summary["clock"])
                case _:
                    # Or these flows could form a pool with those of a finding, depending on the batch.
                    if found:
                        self._give_all_to_findings()
                        found = False
                    self._take_flows(current_summary(summary, self._settings))
        if found:
            self._give_all_to_findings()
        self._evict()

    def tick(self, now: float) -> list[Message]:
        self._held.now = now
        for alert in self._held.alerts:
            if abs(now - alert.touched_at) >= self._settings.alert_quiet_seconds:
                self._held.close(alert)
        return self._publish(
            each for each in self._held.alerts if each.unpublished and self._held.is_due(each)
        )

    def flush(self) -> list[Message]:
        """Publish the updates that are being held back, and leave open alerts open."""
        return self._publish(alert for alert in self._held.alerts if alert.unpublished)

    def finish(self) -> list[Message]:
        """Close everything. Alerts that were already published in their final form are left out."""
        for alert in self._held.alerts:
            self._held.close(alert)
        return self.flush()

    def review(self, now: float) -> None:
        """End the alerts that a new rule or label covers, and bring back those that none does any more."""
        self._held.now = now
        for alert in self._held.alerts:
            if self.exemptions.reason(alert) != alert.ended:
                self._held.publish(alert)

    def resume_after(self, published: Iterable[Message], now: float) -> None:
        """Carry on from the messages of an earlier grouper, whose state is lost."""
        identities = self._held.identities
        for alert in published:
            # Higher than any that the earlier one can have reached.
            identities.generation = int(now * 1_000_000)
            if alert["finding"]:
                identities.drop(alert["id"], alert["revision"], alert["finding"])

    def allowed(self) -> dict[str, int]:
        """How many of the held alerts each rule has ended."""
        reasons = (alert.ended or "" for alert in self._held.alerts)
        return Counter(each.removeprefix(ALLOWED_BY) for each in reasons if each.startswith(ALLOWED_BY))

    def dump(self) -> dict[str, Any]:
        held, names = self._held, {kind: name for name, kind in _STORED.items()}
        return {
            "held": [[names[type(alert)], alert.stored()] for alert in held.alerts],
            "outbox": orjson.dumps(held.outbox).decode(),
            "identities": asdict(held.identities),
            "exemptions": held.exemptions.dump(),
            "marks": dict(self._marks.state),
            "now": held.now,
        }

    def restore(self, state: dict[str, Any]) -> None:
        held, state = self._held, current_state(state, self._settings)
        held.alerts = dict.fromkeys(_STORED[name](**orjson.loads(text)) for name, text in state["held"])
        held.outbox, held.now = orjson.loads(state["outbox"]), state["now"]
        held.identities = Identities(**state["identities"])
        held.formed = max((alert.serial for alert in held.of(FlowAlert)), default=0)
        held.exemptions.restore(state["exemptions"])
        self._marks = HighWaterMarks(state["marks"])
        self._flows, self._findings = FlowIndex(held), FindingIndex(held)

    def _take_flows(self, summary: dict[str, Any]) -> None:
        if self._marks.is_new(summary):
            given = {name: summary[name] for name in ("key", "flows", "stream", "clock")}
            self._place(FlowAlert(id="", topics=[summary["stream"].partition(":")[0]], **given))

    def _place(self, new: FlowAlert) -> None:
        if not self._give_to_finding(new):
            self._flows.place(new)

    def _give_all_to_findings(self) -> None:
        for alert in sorted(self._flows.alerts, key=lambda each: (-each.risk, each.serial)):
            self._give_to_finding(alert)

    def _give_to_finding(self, alert: FlowAlert) -> bool:
        """The same behaviour is one alert, whether the model or a finding saw it first."""
        related = self._findings.related(alert)
        finding = next((each for each, coverage in related if coverage.covers(alert)), None)
        if finding is None:
            if sum(coverage.release_samples(alert) for _, coverage in related):
                alert.changed()
            return False
        finding.add(alert)
        finding.reassess()
        self._held.touch(finding)
        if alert.id:
            self._flows.forget(alert)
            self._held.succeed(alert, finding)
        return True

    def _close_behind(self, stream: str, watermark: float) -> None:
        """Only an alert's own stream closes it, since others may be hours ahead."""
        for alert in self._flows.alerts:
            if alert.stream == stream and alert.clock < watermark - self._settings.alert_quiet_seconds:
                self._held.close(alert)

    def _evict(self) -> None:
        for alert in self._held.surplus():
            self._held.close(alert)
            if alert.unpublished:
                self._held.publish(alert)
            self._held.drop(alert)
            if isinstance(alert, FlowAlert):
                self._flows.forget(alert)
            elif isinstance(alert, FindingAlert):
                self._findings.forget(alert)

    def _publish(self, alerts: Iterable[Alert]) -> list[Message]:
        for alert in alerts:
            self._held.publish(alert)
        messages, self._held.outbox = self._held.outbox, []
        return messages
