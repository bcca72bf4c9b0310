"""What warm-up took as normal: the one place to see that a network was already infected."""

from typing import Any

import numpy as np

from streamids.alerts.aggregation import spreads
from streamids.alerts.flows import Attribute, Flows
from streamids.alerts.tally import Spread, merged_spread, ranked

_LISTED = 8


class WarmUpDigest:
    def __init__(self, state: dict[str, Any] | None = None) -> None:
        self.state: dict[str, Any] = state or {"flows": 0, "unanswered": 0}

    def add(self, flows: Flows) -> None:
        parts = (
            [flows.turned["src_ip"], flows.turned["dst_ip"], *flows.service_parts] if flows.addressed else []
        )
        conversation = Attribute(parts, flows.size, _conversation)
        between_hosts = flows.source.known & flows.target.known
        self.state = {
            "flows": self.state["flows"] + flows.size,
            "unanswered": self.state["unanswered"] + int(flows.unanswered.sum()),
            "services": self._with("services", flows.channel, True),
            "conversations": self._with("conversations", conversation, between_hosts),
            "failing": self._with("failing", conversation, between_hosts & flows.unanswered),
        }

    def status(self) -> dict[str, Any] | None:
        state = self.state
        if not state["flows"]:
            return None
        failing = state["failing"]["top"]
        return {
            "flows": state["flows"],
            "unanswered_share": round(state["unanswered"] / state["flows"], 4),
            "services": [
                {"service": name, "flows": flows} for name, flows in ranked(state["services"])[:_LISTED]
            ],
            "conversations": [
                {"conversation": name, "flows": flows, "unanswered": min(failing.get(name, 0), flows)}
                for name, flows in ranked(state["conversations"])[:_LISTED]
            ],
        }

    def _with(self, name: str, attribute: Attribute, wanted: Any) -> Spread:
        [new] = spreads(attribute, np.zeros(len(attribute.known), np.intp), 1, wanted)
        old = self.state.get(name, Spread(top={}, sketch=[]))
        return Spread(top=merged_spread(old, new)["top"], sketch=[])


def _conversation(parts: list[str]) -> str:
    return f"{parts[0]} -> {parts[1]} {'/'.join(parts[2:])}".rstrip()
