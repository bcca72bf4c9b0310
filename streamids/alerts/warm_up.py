"""What warm-up took as normal: the one place to see that a network was already infected."""

from typing import Any

import numpy as np
import polars as pl

from streamids.alerts.aggregation import spreads
from streamids.alerts.flows import alert_columns
from streamids.alerts.tally import Spread, merged_spread, ranked

_LISTED = 8
_CONVERSATION = pl.format("{} -> {} {}", "src_ip", "dst_ip", pl.col("channel").fill_null(""))


class WarmUpDigest:
    def __init__(self, state: dict[str, Any] | None = None) -> None:
        self.state: dict[str, Any] = state or {"flows": 0, "unanswered": 0}

    def add(self, frame: pl.DataFrame) -> None:
        flows = alert_columns(frame).with_columns(conversation=_CONVERSATION)
        unanswered = flows.filter("unanswered")
        self.state = {
            "flows": self.state["flows"] + flows.height,
            "unanswered": self.state["unanswered"] + unanswered.height,
            "services": self._with("services", flows["channel"]),
            "conversations": self._with("conversations", flows["conversation"]),
            "failing": self._with("failing", unanswered["conversation"]),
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

    def _with(self, name: str, values: pl.Series) -> Spread:
        old = self.state.get(name, Spread(top={}, sketch=[]))
        if values.is_empty():
            return old
        [new] = spreads(values, values.hash().to_numpy(), np.zeros(len(values), np.intp))
        return Spread(top=merged_spread(old, new)["top"], sketch=[])
