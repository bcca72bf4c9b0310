"""Which alert a finding belongs to, and which finding the model's flows belong to."""

from collections import defaultdict
from collections.abc import Iterable

from streamids.alerts.assessment import MEDIUM
from streamids.alerts.clock import DAY
from streamids.alerts.coverage import Coverage
from streamids.alerts.finding import Finding
from streamids.alerts.finding_alert import FindingAlert
from streamids.alerts.flow_alert import FlowAlert
from streamids.alerts.held import HeldAlerts
from streamids.alerts.outbreak import OUTBREAK_HOSTS, SPREADING_KINDS, Outbreak, coincide, family_of, follows


class FindingIndex:
    """Follows from the alerts alone, so it is never stored."""

    def __init__(self, held: HeldAlerts) -> None:
        self._held = held
        self._by_key: dict[str, FindingAlert] = {}
        self._coverage: dict[FindingAlert, tuple[Coverage, list[str]]] = {}
        # Standing findings by source, by target if they have many sources, and by family if they spread.
        self._by_term: dict[str, dict[FindingAlert, None]] = defaultdict(dict)
        for alert in held.of(FindingAlert):
            self._index(alert)
            self._by_key |= dict.fromkeys(alert.members if isinstance(alert, Outbreak) else (), alert)

    def place(self, finding: Finding) -> FindingAlert | None:
        """Return its alert, unless nothing has changed."""
        alert = self._by_key.get(finding["key"])
        if isinstance(alert, Outbreak):
            return self._settle(alert) if alert.admit(finding) else None
        if alert and alert.finding == finding and not alert.withdrawn:
            return None
        alert = alert or self._held.add_found(FindingAlert(id="", finding=finding))
        alert.finding, alert.withdrawn = finding, False
        self._settle(alert)
        return self._outbreak_with(alert) or alert

    def withdraw(self, key: str) -> FlowAlert | None:
        """Return what the model saw of it, which now needs another alert."""
        if (alert := self._by_key.get(key)) is None or alert.withdrawn:
            return None
        if isinstance(alert, Outbreak):
            del alert.members[key], self._by_key[key]
        alert.withdrawn = not (isinstance(alert, Outbreak) and alert.members)
        flagged, alert.flagged = (alert.flagged, None) if alert.withdrawn else (None, alert.flagged)
        self._settle(alert)
        return flagged

    def related(self, alert: FlowAlert) -> list[tuple[FindingAlert, Coverage]]:
        """The findings that may cover some of these flows: those with one peer first, then by risk."""
        flows = alert.flows
        terms = (*flows["sources"]["top"], *flows["services"]["top"], alert.key.target or "")
        found = {each for term in terms for each in self._by_term.get(term, ())}
        ordered = sorted(found, key=lambda each: (each.finding["peer"] is None, -each.risk, each.key))
        return [(each, self._coverage[each][0]) for each in ordered]

    def forget(self, alert: FindingAlert) -> None:
        self._unlist(alert)
        for key in (alert.key, *(alert.members if isinstance(alert, Outbreak) else ())):
            del self._by_key[key]

    def _settle(self, alert: FindingAlert) -> FindingAlert:
        alert.reassess()
        self._held.touch(alert)
        self._index(alert)
        return alert

    def _index(self, alert: FindingAlert) -> None:
        self._unlist(alert)
        self._by_key[alert.key] = alert
        if alert.withdrawn:
            return
        finding, outbreak = alert.finding, isinstance(alert, Outbreak)
        coverage = Coverage(finding, outbreak)
        terms = set(coverage.services if outbreak else coverage.sources)
        if finding["sources"]["count"] > 1:
            terms.update(each["value"] for each in finding["destinations"]["top"])
        if _spreads(finding):
            terms.add(family_of(finding))
        self._coverage[alert] = coverage, list(terms)
        for term in terms:
            self._by_term[term][alert] = None

    def _unlist(self, alert: FindingAlert) -> None:
        for term in self._coverage.pop(alert, (None, ()))[1]:
            del self._by_term[term][alert]
            if not self._by_term[term]:
                del self._by_term[term]

    def _outbreak_with(self, alert: FindingAlert) -> Outbreak | None:
        finding = alert.finding
        if not (_spreads(finding) and self._stands(alert)):
            return None
        family = family_of(finding)
        alike = sorted(filter(self._stands, self._by_term[family]), key=_beginning)
        lone = [each for each in alike if not isinstance(each, Outbreak)]
        outbreaks = (each for each in alike if isinstance(each, Outbreak) and follows(finding, each.finding))
        outbreak = next(outbreaks, None)
        if outbreak is None:
            together = [each.finding for each in lone if coincide(each.finding, finding)]
            if len({each["host"] for each in together}) < OUTBREAK_HOSTS:
                return None
            outbreak = self._opened(family, together[0])
            outbreak.admit(finding)
        # The latest first, as each may take the outbreak further back in time.
        self._gather(outbreak, (each for each in reversed(lone) if follows(each.finding, outbreak.finding)))
        return outbreak

    def _stands(self, alert: FindingAlert) -> bool:
        if isinstance(alert, Outbreak) or not alert.unpublished:
            return not alert.ended
        return not self._held.exemptions.reason(alert)

    def _opened(self, family: str, first: Finding) -> Outbreak:
        key = f"outbreak {family} {first['first_time'] // DAY:.0f}"
        if isinstance(known := self._by_key.get(key), Outbreak):
            return known
        return self._held.add_found(Outbreak(id="", finding={**first, "key": key}))

    def _gather(self, outbreak: Outbreak, alerts: Iterable[FindingAlert]) -> None:
        for alert in alerts:
            self.forget(alert)
            outbreak.admit(alert.finding)
            if alert.key in outbreak.members:
                self._by_key[alert.key] = outbreak
            if alert.flagged:
                outbreak.add(alert.flagged)
            self._held.retire(alert, outbreak)
        self._settle(outbreak)


def _beginning(alert: FindingAlert) -> tuple[float, str]:
    return alert.finding["first_time"], alert.key


def _spreads(finding: Finding) -> bool:
    return finding["kind"] in SPREADING_KINDS and finding["risk"] >= MEDIUM
