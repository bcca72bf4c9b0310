"""The alert that a finding raises, with what the model saw of the same behaviour."""

from dataclasses import dataclass
from typing import Any

from streamids.alerts.aggregate import SAMPLES
from streamids.alerts.alert import Alert, Message, published_listing
from streamids.alerts.assessment import least_risk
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
    flagged: FlowAlert | None = None
    """Its flows that the model found anomalous, as the alert that they would be by themselves."""
    relayed: bool = False
    """The model saw it at a proxy or resolver, among the host's other traffic there."""

    def __post_init__(self) -> None:
        if isinstance(self.flagged, dict):
            self.flagged = FlowAlert(**self.flagged)

    @property
    def key(self) -> str:
        return self.finding["key"]

    def described(self) -> Finding:
        return self.finding

    def add(self, other: FlowAlert) -> None:
        if self.flagged:
            self.flagged.add(other)
        else:
            self.flagged = other.under(other.key)
        self.flagged.reassess()
        self.relayed |= other.key.direction == "internal" and self.finding["names"]["count"] > 0

    def reassess(self) -> None:
        self.risk = self._found_risk()
        if self.flagged:
            # No finding looks for floods, so the model's word on one stands.
            floods = self.flagged.kind == "flood" and not self.relayed
            self.risk = max(self.risk, least_risk(self.flagged.flows), self.flagged.risk * floods)

    def content(self) -> Message:
        finding: dict[str, Any] = dict(self.described())
        unknown = dict.fromkeys(["sensor_id", *FLOW_COLUMNS])
        own = [published_sample(unknown | sample) for sample in finding["samples"] or ()]
        seen: Message = model_view(self.flagged.flows) if self.flagged else {"max_score": 0.0, "samples": []}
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
