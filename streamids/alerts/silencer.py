"""Allow rules applied to columns, with a count of what each has silenced."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.alerts.flows import Flows
from streamids.alerts.rules import AllowRule
from streamids.features.addresses import Networks, parse_addresses


class Silencer:
    def __init__(self, configured: Iterable[str]) -> None:
        self._configured = {rule.id: rule for rule in map(AllowRule.parse, configured)}
        self._added: dict[str, AllowRule] = {}
        self._counts: dict[str, int] = {}

    @property
    def rules(self) -> dict[str, AllowRule]:
        return self._added | self._configured

    def allow(self, rule: AllowRule) -> None:
        self._added[rule.id] = rule

    def revoke(self, rule_id: str) -> None:
        self._added.pop(rule_id, None)

    def silence(self, flows: Flows, ends: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which flows a rule covers. Each counts for the first rule that does."""
        silenced = np.zeros(flows.size, bool)
        rules = self.rules
        if not rules or not flows.addressed:
            return silenced
        ports = flows.turned["dst_port"].fill_null(-1).to_numpy()
        addresses = {}
        if any(rule.network for rule in rules.values()):
            addresses = {
                "source": parse_addresses(flows.turned["src_ip"]),
                "destination": parse_addresses(flows.turned["dst_ip"]),
            }
        for rule_id, rule in rules.items():
            match = ~silenced
            if rule.expires:
                # A record without a time cannot be shown to fall before the expiry.
                match &= ends < rule.expires.timestamp()
            if rule.port is not None:
                match &= ports == rule.port
            if rule.protocol:
                match &= flows.turned["protocol"].eq_missing(rule.protocol).to_numpy()
            if rule.network:
                network = Networks([rule.network])
                sides = [parsed for side, parsed in addresses.items() if rule.side in (side, "either")]
                match &= np.any([network.hold(parsed) & parsed.known for parsed in sides], axis=0)
            self._counts[rule_id] = self._counts.get(rule_id, 0) + int(match.sum())
            silenced |= match
        return silenced

    def status(self) -> dict[str, Any]:
        return {
            "silenced": sum(self._counts.values()),
            "allow_rules": [
                {"id": rule_id, "rule": str(rule), "silenced": self._counts.get(rule_id, 0)}
                for rule_id, rule in self.rules.items()
            ],
        }

    def dump(self) -> dict[str, Any]:
        return {"added": [str(rule) for rule in self._added.values()], "counts": dict(self._counts)}

    def restore(self, state: dict[str, Any]) -> None:
        self._added = {rule.id: rule for rule in map(AllowRule.parse, state["added"])}
        self._counts = dict(state["counts"])
