"""The alert that the model's anomalous flows raise."""

from dataclasses import dataclass
from typing import Any

from streamids.alerts import wording
from streamids.alerts.aggregate import DRIVERS, Aggregate, merged
from streamids.alerts.alert import Alert, Message, published_listing
from streamids.alerts.assessment import assess
from streamids.alerts.community import community_id
from streamids.alerts.distribution import Distribution, ranked
from streamids.alerts.keys import ANY, Key
from streamids.alerts.timeline import published_timeline


@dataclass(kw_only=True, eq=False)
class FlowAlert(Alert):
    key: Key
    flows: Aggregate
    topics: list[str]
    stream: str
    clock: float
    """The stream that last added to it, and that stream's time then."""
    kind: str = "unusual"
    serial: int = 0
    """Orders alerts by when they formed."""

    def __post_init__(self) -> None:
        self.key = Key(*self.key)

    def under(self, key: Key) -> "FlowAlert":
        """A new alert with the same flows, and no id yet."""
        return FlowAlert(
            id="", key=key, flows=self.flows, topics=self.topics, stream=self.stream, clock=self.clock
        )

    def add(self, other: "FlowAlert") -> None:
        self.flows, self.topics = merged(self.flows, other.flows), sorted({*self.topics, *other.topics})
        self.stream, self.clock = other.stream, other.clock

    def reassess(self) -> None:
        self.kind, self.risk = assess(self.key, self.flows)

    def content(self) -> Message:
        key, flows, seen = self.key, self.flows, model_view(self.flows)
        return {
            "kind": self.kind,
            "title": wording.title(self.kind, flows),
            "summary": wording.sentence(self.kind, flows, key.timed, seen["drivers"]),
            "first_time": flows["first"] if key.timed else None,
            "last_time": flows["last"] if key.timed else None,
            "layout": key.layout,
            "site": key.site,
            "topics": self.topics,
            "direction": None if key.direction == ANY else key.direction,
            "flows": flows["flows"],
            "unanswered": flows["unanswered"],
            "src_bytes": flows["src_bytes"],
            "dst_bytes": flows["dst_bytes"],
            "sources": listing(flows["sources"], flows["flows"]),
            "destinations": listing(flows["destinations"], flows["flows"]),
            "services": listing(flows["services"], flows["flows"]),
            "names": published_listing([], 0),
            **dict.fromkeys(["finding", "peer", "technique"]),
            "evidence": {},
            "series": {},
            "timeline": published_timeline(flows["timeline"]),
            **seen,
        }


def listing(values: Distribution, flows: int) -> Message:
    top = [{"value": value, "flows": count} for value, count in ranked(values["top"])]
    return published_listing(top, min(values["count"], flows))


def model_view(flows: Aggregate) -> Message:
    """The published fields that say what the model made of the flows."""
    classes = ranked(flows["classes"]["top"])
    return {
        "likely_class": classes[0][0] if classes else None,
        "max_score": flows["max_score"],
        "drivers": _drivers(flows["samples"]),
        "samples": [published_sample(sample) for sample in flows["samples"]],
    }


def published_sample(sample: dict[str, Any]) -> Message:
    shown = {name: value for name, value in sample.items() if name not in ("lot", "drivers")}
    return {**shown, "community_id": community_id(sample)}


def _drivers(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The features with the most weight over all samples, each as it was where it weighed most."""
    by_feature: dict[str, list[dict[str, Any]]] = {}
    for sample in samples:
        for driver in sample["drivers"]:
            # A model can be unsure of a category and still name the right one, which explains nothing.
            if driver["observed"] != driver["expected"]:
                by_feature.setdefault(driver["feature"], []).append(driver)
    drivers = [
        {**max(seen, key=lambda each: each["share"]), "share": sum(d["share"] for d in seen) / len(samples)}
        for seen in by_feature.values()
    ]
    return sorted(drivers, key=lambda driver: -driver["share"])[:DRIVERS]
