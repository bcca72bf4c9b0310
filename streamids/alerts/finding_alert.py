"""The alert that a finding raises."""

import hashlib
from dataclasses import dataclass
from typing import Any

from streamids.alerts.alert import ID_PREFIX, published_listing
from streamids.alerts.assessment import severity_of
from streamids.alerts.community import community_id
from streamids.alerts.finding import Finding
from streamids.formats.records import FLOW, FLOW_COLUMNS

_AS_FOUND = (
    *("kind", "title", "summary", "site", "topics", "technique", "evidence", "series", "timeline"),
    *("first_time", "last_time", "direction", "flows", "unanswered", "src_bytes", "dst_bytes"),
)
_WITHDRAWN = "Withdrawn, as later records explain it"


def id_of(key: str) -> str:
    return ID_PREFIX + hashlib.sha256(key.encode()).hexdigest()[:16]


@dataclass
class FindingAlert:
    id: str
    finding: Finding
    withdrawn: bool = False
    stream: str = ""
    clock: float = 0.0
    open: bool = True
    revision: int = 0
    published_risk: int = 0
    published_at: float = 0.0
    touched_at: float = 0.0
    unpublished: bool = True

    @property
    def risk(self) -> int:
        return 0 if self.withdrawn else self.finding["risk"]

    @property
    def kind(self) -> str:
        return self.finding["kind"]

    def message(self) -> dict[str, Any]:
        finding: dict[str, Any] = dict(self.finding)
        samples = [dict.fromkeys(["sensor_id", *FLOW_COLUMNS]) | each for each in finding["samples"] or ()]
        listings = {
            name: published_listing(finding[name]["top"], finding[name]["count"])
            for name in ("sources", "destinations", "services", "names")
        }
        return {
            "id": self.id,
            "revision": self.revision,
            "status": "open" if self.open else "closed",
            "severity": severity_of(self.risk),
            "risk": self.risk,
            **{name: finding[name] for name in _AS_FOUND},
            "summary": f"{_WITHDRAWN}. " * self.withdrawn + finding["summary"],
            "ended": _WITHDRAWN if self.withdrawn else None,
            "finding": finding["key"],
            "peer": finding["peer"],
            "updated": self.published_at,
            "layout": FLOW.name,
            "likely_class": None,
            "max_score": max((sample["score"] or 0.0 for sample in samples), default=0.0),
            **listings,
            "drivers": [],
            "samples": [sample | {"community_id": community_id(sample)} for sample in samples],
        }
