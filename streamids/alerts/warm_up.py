"""What warm-up took as normal: the one place to see that a network was already infected."""

from typing import Any

import numpy as np

from streamids.alerts.aggregation import value_counts
from streamids.alerts.distribution import added, commonest, ranked
from streamids.alerts.flows import Attribute, Flows

_LISTED = 8


class WarmUpDigest:
    def __init__(self, state: dict[str, Any] | None = None) -> None:
        self.state: dict[str, Any] = state or {"flows": 0, "unanswered": 0}
        self.status = self._digest()

    def add(self, flows: Flows) -> None:
        parts = (
            [flows.turned["src_ip"], flows.turned["dst_ip"], *flows.service_parts] if flows.addressed else []
        )
        conversation = Attribute(parts, flows.size, _conversation)
        between_hosts = flows.source.known & flows.target.known
        self.state = {
            "flows": self.state["flows"] + flows.size,
            "unanswered": self.state["unanswered"] + int(flows.unanswered.sum()),
            "services": self._with("services", flows.service, True),
            "conversations": self._with("conversations", conversation, between_hosts),
            "failing": self._with("failing", conversation, between_hosts & flows.unanswered),
            "sources": self._with("sources", flows.source, True),
            "failing_sources": self._with("failing_sources", flows.source, flows.unanswered),
        }
        self.status = self._digest()

    def _digest(self) -> dict[str, Any] | None:
        state = self.state
        if not state["flows"]:
            return None
        services = ranked(self._counts("services"))[:_LISTED]
        return {
            "flows": state["flows"],
            "unanswered_share": round(state["unanswered"] / state["flows"], 4),
            "services": [{"service": name, "flows": flows} for name, flows in services],
            "conversations": self._busiest("conversation", self._counts("failing")),
            "sources": self._busiest("source", self._counts("failing_sources")),
        }

    def _busiest(self, what: str, failing: dict[str, int]) -> list[dict[str, Any]]:
        return [
            {what: name, "flows": flows, "unanswered": min(failing.get(name, 0), flows)}
            for name, flows in ranked(self._counts(f"{what}s"))[:_LISTED]
        ]

    def _counts(self, name: str) -> dict[str, int]:
        return self.state[name]["top"] if name in self.state else {}

    def _with(self, name: str, attribute: Attribute, wanted: Any) -> dict[str, dict[str, int]]:
        [new] = value_counts(attribute, np.zeros(len(attribute.known), np.intp), 1, wanted)
        return {"top": commonest(added(self._counts(name), new))}


def _conversation(parts: list[str]) -> str:
    return f"{parts[0]} -> {parts[1]} {'/'.join(parts[2:])}".rstrip()
