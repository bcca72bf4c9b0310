"""The alerts in memory, and the messages that they are published as."""

from collections import Counter
from collections.abc import Iterator
from typing import TypeVar

from streamids.alerts.alert import Alert, Message
from streamids.alerts.assessment import MEDIUM, severity_of
from streamids.alerts.exemptions import Exemptions
from streamids.alerts.finding_alert import FindingAlert
from streamids.alerts.flow_alert import FlowAlert
from streamids.alerts.identities import Identities
from streamids.alerts.outbreak import Outbreak
from streamids.alerts.settings import AlertSettings
from streamids.alerts.shapes import shaped

# Of findings, and as many again of the model's alerts. So noise only ever pushes out other noise.
MOST_LOW, MOST_SERIOUS = 1000, 5000

Some = TypeVar("Some", bound=Alert)
Found = TypeVar("Found", bound=FindingAlert)


class HeldAlerts:
    def __init__(self, settings: AlertSettings) -> None:
        self._settings = settings
        self.exemptions, self.identities = Exemptions(settings.allow), Identities()
        self.alerts: dict[Alert, None] = {}
        """In the order in which they last had news."""
        self.outbox: list[Message] = []
        self.now = 0.0
        self.formed = 0

    def of(self, kind: type[Some]) -> Iterator[Some]:
        return (alert for alert in self.alerts if isinstance(alert, kind))

    def add_new(self, alert: FlowAlert) -> None:
        self.formed += 1
        alert.id, alert.serial = self.identities.for_flows(alert.key), self.formed

    def add_found(self, alert: Found) -> Found:
        alert.id, alert.revision = self.identities.for_finding(alert.key)
        return alert

    def touch(self, alert: Alert) -> None:
        self.alerts.pop(alert, None)
        self.alerts[alert] = None
        alert.open, alert.touched_at = True, self.now
        alert.changed()

    def close(self, alert: Alert) -> None:
        if alert.open:
            alert.open = False
            alert.changed()

    def retire(self, alert: Alert, successor: Alert) -> None:
        """Drop an alert that has become part of another. Only those who saw it need to be told."""
        if alert.published_risk is not None and not alert.ended:
            alert.ended, alert.part_of = f"Now part of {successor.id}", successor.id
            self._send(alert)
        self.drop(alert)

    def succeed(self, alert: FlowAlert, finding: FindingAlert) -> None:
        """A finding that nobody has seen yet goes on under the id of the model's alert, which they have."""
        if alert.revision and not finding.revision and not isinstance(finding, Outbreak):
            finding.id, finding.revision = alert.id, alert.revision
            self.drop(alert)
        else:
            self.retire(alert, finding)

    def drop(self, alert: Alert) -> None:
        del self.alerts[alert]
        if alert.revision:
            self.identities.drop(
                alert.id, alert.revision, alert.key if isinstance(alert, FindingAlert) else None
            )

    def surplus(self) -> list[Alert]:
        """Those that there is no room for: closed before open, then the least severe and longest quiet."""
        if len(self.alerts) <= MOST_LOW:
            return []

        def share_of(alert: Alert) -> tuple[bool, bool]:
            return isinstance(alert, FindingAlert), alert.risk >= MEDIUM and not alert.ended

        excess = Counter(map(share_of, self.alerts))
        excess.subtract({share: MOST_SERIOUS if share[1] else MOST_LOW for share in excess})
        leaving = []
        for share in +excess:
            rivals = [alert for alert in self.alerts if share_of(alert) == share]
            leaving += sorted(rivals, key=lambda alert: (alert.open, alert.risk * share[1]))[: excess[share]]
        return leaving

    def is_due(self, alert: Alert) -> bool:
        # The distance is absolute because the next worker's clock may be behind this one's.
        waited = abs(self.now - alert.published_at) >= self._settings.alert_update_seconds
        before = alert.published_risk
        ends = isinstance(alert, FindingAlert) and alert.withdrawn
        return waited or ends or before is None or severity_of(alert.risk) != severity_of(before)

    def publish(self, alert: Alert) -> None:
        """An alert that has ended says so once, and only if it was ever seen to stand."""
        stood, alert.ended = not alert.ended, self.exemptions.reason(alert)
        if not alert.ended or (stood and alert.revision):
            self._send(alert)
        alert.changed(unpublished=False)

    def _send(self, alert: Alert) -> None:
        alert.revision += 1
        alert.published_at, alert.published_risk = self.now, None if alert.ended else alert.risk
        self.outbox.append(shaped(alert.message(), self._settings.alert_format))
