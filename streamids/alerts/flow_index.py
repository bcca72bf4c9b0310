"""Which of the model's alerts some anomalous flows belong to, and when alerts form a pool."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from streamids.alerts.aggregate import mostly_unanswered
from streamids.alerts.distribution import Distribution, only
from streamids.alerts.flow_alert import FlowAlert
from streamids.alerts.held import HeldAlerts
from streamids.alerts.keys import ANY, UNANSWERED, Key
from streamids.alerts.pools import Field, Pool, pools_of

# Further categories of records without addresses share an alert, since a column may hold free text.
_CATEGORIES = 24

_VALUES: dict[Field, Callable[[FlowAlert], Distribution]] = {
    "source": lambda alert: alert.flows["sources"],
    "target": lambda alert: alert.flows["destinations"],
    "service": lambda alert: alert.flows["services"],
}


class FlowIndex:
    """Follows from the alerts alone, so it is never stored."""

    def __init__(self, held: HeldAlerts) -> None:
        self._held = held
        self._by_key: dict[Key, FlowAlert] = {}
        # The alerts that each pool would take in, and the other way round.
        self._members: dict[Key, dict[FlowAlert, None]] = defaultdict(dict)
        self._pools: dict[FlowAlert, dict[Key, Pool]] = {}
        for alert in sorted(held.of(FlowAlert), key=lambda alert: alert.serial):
            self._index(alert)

    @property
    def alerts(self) -> list[FlowAlert]:
        return list(self._pools)

    def place(self, new: FlowAlert) -> None:
        """`new` is one summary's flows, and has no id yet."""
        key = self._limited(new.key)
        # The oldest pool comes first, so that a conversation stays where it began.
        pools = [self._by_key[each] for each in _pools_of(new) if each in self._by_key and each != key]
        if alert := min(pools, key=lambda pool: pool.serial, default=self._by_key.get(key)):
            alert.add(new)
        else:
            alert = self._opened(new.under(key))
        self._settle(alert)
        if alert.key.direction == "inbound":
            self._join_start_of_burst(alert.key)

    def forget(self, alert: FlowAlert) -> None:
        if self._by_key.get(alert.key) is alert:
            del self._by_key[alert.key]
        for pooled in self._pools.pop(alert, ()):
            del self._members[pooled][alert]
            if not self._members[pooled]:
                del self._members[pooled]

    def _index(self, alert: FlowAlert) -> None:
        self.forget(alert)
        self._by_key[alert.key] = alert
        self._pools[alert] = {key: pool for key, pool in _pools_of(alert).items() if key != alert.key}
        for pooled in self._pools[alert]:
            self._members[pooled][alert] = None

    def _opened(self, alert: FlowAlert) -> FlowAlert:
        self._held.add_new(alert)
        for member in sorted(self._members.get(alert.key, ()), key=lambda member: member.serial):
            self._merge(member, alert)
        return alert

    def _settle(self, alert: FlowAlert) -> None:
        alert.reassess()
        self._held.touch(alert)
        self._index(alert)
        for key, pool in self._pools[alert].items():
            if key not in self._by_key and self._is_formed(key, pool):
                self.forget(alert)
                pooled = self._opened(alert.under(key))
                self._held.retire(alert, pooled)
                self._settle(pooled)
                return

    def _is_formed(self, key: Key, pool: Pool) -> bool:
        for field, least in pool.least.items():
            values: set[str] = set()
            for member in self._members[key]:
                values.update(_VALUES[field](member)["top"])
                if len(values) >= least:
                    break
            else:
                return False
        return True

    def _merge(self, alert: FlowAlert, into: FlowAlert) -> None:
        into.add(alert)
        self.forget(alert)
        self._held.retire(alert, into)

    def _join_start_of_burst(self, key: Key) -> None:
        """A flood's first flows look like probes. If they are the target's only probes, they join it."""
        probes = self._by_key.get(key._replace(outcome=UNANSWERED, service=ANY))
        burst = probes and self._by_key.get(key._replace(outcome=ANY, service=only(probes.flows["services"])))
        if probes and burst and burst.flows["unanswered"]:
            self._merge(probes, burst)
            self._settle(burst)

    def _limited(self, key: Key) -> Key:
        if key.has_addresses or key in self._by_key:
            return key
        shared = key._replace(service=ANY)
        categories = sum(other._replace(service=ANY) == shared for other in self._by_key)
        return key if categories < _CATEGORIES else shared


def _pools_of(alert: FlowAlert) -> Mapping[Key, Pool]:
    return pools_of(alert.key, mostly_unanswered(alert.flows))
