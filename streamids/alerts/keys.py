"""The keys under which alerts are found.

    probes DAY TARGET           unanswered flows from the Internet
    target TARGET SERVICE       other inbound flows, floods, and the same flow from several sources
    pair SOURCE TARGET SERVICE  a conversation that persists or is large
    source SOURCE OUTCOME       a host's other flows; if they range widely, a scan
    records LAYOUT GROUP        records without addresses

An alert may have two more: `lone` while it has one target and service, so that a second source
finds it, and `surge` once its target has been hit hard.
"""

from streamids.alerts.alert import Alert
from streamids.alerts.assessment import severity_of
from streamids.alerts.clock import DAY
from streamids.alerts.tally import Tally, mostly_unanswered, only

ANY = "*"
REOPENS_WITHIN = 1.5 * DAY


class AlertIndex:
    def __init__(self) -> None:
        self._by_key: dict[str, Alert] = {}
        self._families: dict[str, set[str]] = {}

    def add(self, alert: Alert) -> None:
        for key in _keys(alert):
            self._set(key, alert)

    def remove(self, alert: Alert) -> None:
        for key in _keys(alert):
            if self._by_key.get(key) is alert:
                del self._by_key[key]
                self._families[_family(key)].remove(key)
                if not self._families[_family(key)]:
                    del self._families[_family(key)]

    def rekey(self, alert: Alert, key: str) -> None:
        self.remove(alert)
        alert.key, alert.conversations = key, {}
        self.add(alert)

    def find(self, key: str, tally: Tally, within: float = REOPENS_WITHIN) -> Alert | None:
        """The alert, if it is recent enough to take these flows."""
        alert = self._by_key.get(key)
        if alert is None or alert.timed != bool(tally["timeline"]["peak"]):
            return None
        # A pool of strays starts afresh each day, or it would grow into a pattern by chance.
        strays = key.startswith("source") and (alert.kind != "scan" or severity_of(alert.risk) == "low")
        stale = strays and tally["first"] > alert.tally["first"] + DAY
        return None if stale or tally["first"] > alert.tally["last"] + within else alert

    def family(self, key: str, tally: Tally) -> list[Alert]:
        """The recent alerts whose keys start with the same two words."""
        return [alert for each in self._families.get(_family(key), ()) if (alert := self.find(each, tally))]

    def limited(self, family: str, member: str | None, limit: int) -> str:
        """The key of one of a family of alerts. Once the family is full, further members share one."""
        key = f"{family} {member or ANY}"
        return (
            key if key in self._by_key or len(self._families.get(family, ())) < limit else f"{family} {ANY}"
        )

    def dump(self) -> dict[str, str]:
        return {key: alert.id for key, alert in self._by_key.items()}

    def restore(self, ids: dict[str, str], alerts: dict[str, Alert]) -> None:
        self._by_key, self._families = {}, {}
        for key, alert_id in ids.items():
            self._set(key, alerts[alert_id])

    def _set(self, key: str, alert: Alert) -> None:
        self._by_key[key] = alert
        self._families.setdefault(_family(key), set()).add(key)


def aim(tally: Tally) -> str:
    """Target and service. Unanswered flows at one target belong together whatever their ports."""
    target = only(tally["destinations"])
    if mostly_unanswered(tally):
        return f"{target or ANY} unanswered"
    return f"{target} {only(tally['channels']) or ANY}" if target else ANY


def pool_key(tally: Tally) -> str:
    return f"source {only(tally['sources'])} {'unanswered' if mostly_unanswered(tally) else 'answered'}"


def _family(key: str) -> str:
    return " ".join(key.split(" ", 2)[:2])


def _keys(alert: Alert) -> list[str]:
    keys, tally = [alert.key], alert.tally
    target = only(tally["destinations"])
    if target and alert.surge_until:
        keys.append(f"surge {target}")
    if target and alert.key.startswith(("source", "pair")) and only(tally["channels"]):
        keys.append(f"lone {aim(tally)}")
    return keys
