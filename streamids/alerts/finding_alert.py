"""The alert that a finding raises, with what the model saw of the same behaviour."""

from dataclasses import dataclass
from typing import Any

from streamids.alerts.aggregate import SAMPLES, Aggregate, merged
from streamids.alerts.alert import Alert, Message, published_listing
from streamids.alerts.assessment import assess, with_class
from streamids.alerts.finding import Finding
from streamids.alerts.flow_alert import FlowAlert, model_view, published_sample
from streamids.formats.records import FLOW, FLOW_COLUMNS

_AS_FOUND = (
    *("kind", "title", "summary", "first_time", "last_time", "site", "topics", "direction", "peer"),
    *("flows", "unanswered", "src_bytes", "dst_bytes", "technique", "evidence", "series", "timeline"),
)
_LISTINGS = ("sources", "destinations", "services", "names")


@dataclass(kw_only=True, eq=False)
class FindingAlert(Alert):
    finding: Finding
    withdrawn: bool = False
    flagged: Aggregate | None = None
    """Its flows that the model found anomalous."""
    flood_risk: int = 0
    """No finding looks for floods, so the model's word on one stands."""
    relayed: bool = False
    """The model saw it at a proxy or resolver, among the host's other traffic there."""

    @property
    def key(self) -> str:
        return self.finding["key"]

    def described(self) -> Finding:
        return self.finding

    def add(self, other: FlowAlert) -> None:
        self.flagged = merged(self.flagged, other.flows) if self.flagged else other.flows
        self.relayed |= other.key.direction == "internal" and self.finding["names"]["count"] > 0
        kind, risk = assess(other.key, self.flagged)
        if kind == "flood" and not self.relayed:
            self.flood_risk = max(self.flood_risk, risk)

    def reassess(self) -> None:
        risk = self._found_risk()
        self.risk = max(with_class(risk, self.flagged) if self.flagged else risk, self.flood_risk)

    def content(self) -> Message:
        finding: dict[str, Any] = dict(self.described())
        unknown = dict.fromkeys(["sensor_id", *FLOW_COLUMNS])
        own = [published_sample(unknown | sample) for sample in finding["samples"] or ()]
        seen: Message = model_view(self.flagged) if self.flagged else {"max_score": 0.0, "samples": []}
        # The model's samples carry their host context, so a label teaches more from them.
        samples: dict[str, Message] = {}
        for sample in (own or seen["samples"]) if self.relayed else seen["samples"] + own:
            samples.setdefault(sample["id"], sample)
        return {
            **{name: finding[name] for name in _AS_FOUND},
            **{name: published_listing(finding[name]["top"], finding[name]["count"]) for name in _LISTINGS},
            "finding": self.key,
            "layout": FLOW.name,
            "likely_class": seen.get("likely_class"),
            "max_score": max([seen["max_score"], *(sample["score"] or 0.0 for sample in own)]),
            "drivers": seen.get("drivers", []),
            "samples": list(samples.values())[:SAMPLES],
        }

    def _found_risk(self) -> int:
        return self.finding["risk"]
