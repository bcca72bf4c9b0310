"""Why an alert no longer stands: a withdrawal, a benign label on its finding, or an allow rule."""

from collections.abc import Iterable
from typing import Any

from streamids.alerts.alert import Alert
from streamids.alerts.finding_alert import FindingAlert
from streamids.alerts.rule_book import RuleBook
from streamids.alerts.rule_matching import covers

ALLOWED_BY = "Allowed by "


class Exemptions:
    def __init__(self, configured: Iterable[str]) -> None:
        self.rules = RuleBook(configured)
        self._benign: dict[str, list[str]] = {}

    def label(self, finding: str, kind: str, benign: bool) -> None:
        """A harmless beacon may later become an upload under the same key, so a label holds for one kind."""
        kinds = self._benign.pop(finding, [])
        if benign:
            self._benign[finding] = sorted({*kinds, kind})

    def reason(self, alert: Alert) -> str | None:
        if isinstance(alert, FindingAlert) and alert.withdrawn:
            return "Withdrawn, as later records explain it"
        if isinstance(alert, FindingAlert) and alert.finding["kind"] in self._benign.get(alert.key, ()):
            return "Labelled benign"
        if not (rules := self.rules.standing):
            return None
        content = alert.content()
        return next((ALLOWED_BY + rule_id for rule_id, rule in rules.items() if covers(rule, content)), None)

    def dump(self) -> dict[str, Any]:
        return {"rules": self.rules.dump(), "benign": dict(self._benign)}

    def restore(self, state: dict[str, Any]) -> None:
        self.rules.restore(state["rules"])
        self._benign = dict(state["benign"])
