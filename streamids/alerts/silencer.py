"""Allow rules applied to columns, with a count of what each has silenced."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.flows import Flows
from streamids.alerts.rule_book import RuleBook
from streamids.alerts.rules import Network
from streamids.features.addresses import Addresses, Networks, parse_addresses


class Silencer:
    def __init__(self, configured: Iterable[str]) -> None:
        self.rules = RuleBook(configured)
        self._counts: dict[str, int] = {}

    def silence(self, flows: Flows, ends: NDArray[np.float64], site: str | None) -> NDArray[np.bool_]:
        """Which flows a rule covers. Each counts for the first rule that does."""
        silenced = np.zeros(flows.size, bool)
        # A flow has no domain or kind; the alert stage applies those rules.
        rules = {
            rule_id: rule
            for rule_id, rule in self.rules.standing.items()
            if rule.site in (None, site) and not (rule.domain or rule.kind)
        }
        if not rules or not flows.addressed:
            return silenced
        ports, protocols = flows.turned["dst_port"].to_numpy(), flows.turned["protocol"].to_numpy()
        sources, targets = (parse_addresses(flows.turned[column]) for column in ("src_ip", "dst_ip"))
        for rule_id, rule in rules.items():
            match = ~silenced
            if rule.expires:
                # A record without a time cannot be shown to fall before the expiry.
                match &= ends < rule.expires.timestamp()
            if allowed := rule.ports:
                match &= (ports >= allowed.start) & (ports < allowed.stop)
            if rule.network and match.any():
                ways = [_holds(one, sources) & _holds(other, targets) for one, other in rule.orientations]
                match &= np.any(ways, axis=0)
            if rule.protocol:
                match[match] = protocols[match] == rule.protocol
            self._counts[rule_id] = self._counts.get(rule_id, 0) + int(match.sum())
            silenced |= match
        return silenced

    def status(self) -> dict[str, Any]:
        return {
            "silenced": sum(self._counts.values()),
            "allow_rules": [
                {"id": rule_id, "rule": str(rule), "silenced": self._counts.get(rule_id, 0)}
                for rule_id, rule in self.rules.standing.items()
            ],
        }

    def dump(self) -> dict[str, Any]:
        return {"added": self.rules.dump(), "counts": dict(self._counts)}

    def restore(self, state: dict[str, Any]) -> None:
        self.rules.restore(state["added"])
        self._counts = dict(state["counts"])


def _holds(network: Network | None, addresses: Addresses) -> NDArray[np.bool_]:
    if network is None:
        return np.ones_like(addresses.known)
    return _ranges(network).hold(addresses) & addresses.known


@lru_cache(4096)
def _ranges(network: Network) -> Networks:
    return Networks([network])
