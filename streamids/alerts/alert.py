"""One alert: its state while it is held, and the message that it is published as."""

from dataclasses import dataclass, field
from typing import Any

from streamids.alerts import wording
from streamids.alerts.assessment import CROWD, assess, assess_probes, is_flood, severity_of
from streamids.alerts.community import community_id
from streamids.alerts.tally import DRIVERS, Spread, Tally, mostly_unanswered, ranked, variety

ID_PREFIX = "alert-"
_LISTED = 10


def is_alert_id(text: str) -> bool:
    """A verdict's id always has a colon, and an alert's never has."""
    return text.startswith(ID_PREFIX) and ":" not in text


@dataclass
class Alert:
    id: str
    key: str
    """What later flows must have in common with it; see `routing`."""
    layout: str
    timed: bool
    tally: Tally
    stream: str
    clock: float
    """The stream that last added to it, and that stream's time then."""
    directions: dict[str, int] = field(default_factory=dict)
    kind: str = "unusual"
    risk: int = 0
    open: bool = True
    conversations: dict[str, list[int]] = field(default_factory=dict)
    """While it pools a host's stray flows: flows, minutes and last minute of the latest few."""
    split_off: int = 0
    """Sources that left its crowd for an alert of their own."""
    overfull: bool = False
    """A conversation stood out, and had to stay."""
    largest_split: float = 0.0
    """The largest upload that was split off, in the units of `upload_size`."""
    resumed: bool = False
    """Its strays have had a quiet spell."""
    successor: bool = False
    """It took over the key of an alert that was still current."""
    earlier: list[int] = field(default_factory=lambda: [0, 0])
    """Flows and minutes that its conversation had in the alert from which it was split."""
    surge_until: float = 0.0
    """While many sources hit its target at once, it takes every flow to that target."""
    revision: int = 0
    published_risk: int = 0
    published_at: float = 0.0
    touched_at: float = 0.0
    """This and `published_at` are wall-clock times."""
    unpublished: bool = True
    site: str | None = None
    topics: list[str] = field(default_factory=list)

    @property
    def direction(self) -> str | None:
        """That of most of its flows."""
        return max(self.directions, key=self.directions.__getitem__, default=None)

    @property
    def is_probes(self) -> bool:
        """Where no address is known to be at home, a crowd that gets no answer shows which side is."""
        tally = self.tally
        crowd = self.direction == "external" and variety(tally["sources"]) >= CROWD
        return self.key.startswith("probes") or (crowd and mostly_unanswered(tally) and not is_flood(tally))

    def reassess(self) -> None:
        """Risk never falls, so an alert does not slip down an analyst's queue as it grows."""
        strays = self.key.startswith("source") and not self.overfull
        if self.is_probes:
            kind, risk = assess_probes(self.tally)
        else:
            kind, risk = assess(self.tally, self.direction, self.earlier, strays)
        if risk >= self.risk or severity_of(self.risk) == "low":
            self.kind = kind
        self.risk = max(self.risk, risk)

    def message(self) -> dict[str, Any]:
        tally = self.tally
        drivers = _drivers(tally["samples"])
        timeline, classes = tally["timeline"], ranked(tally["classes"])
        return {
            "id": self.id,
            "revision": self.revision,
            "status": "open" if self.open else "closed",
            "severity": severity_of(self.risk),
            "risk": self.risk,
            "kind": self.kind,
            "title": wording.title(self.kind, tally),
            "summary": wording.sentence(self.kind, tally, self.timed, self.earlier[0], drivers),
            "first_time": tally["first"] if self.timed else None,
            "last_time": tally["last"] if self.timed else None,
            "updated": self.published_at,
            "layout": self.layout,
            "site": self.site,
            "topics": self.topics or [self.stream.partition(":")[0]],
            "ended": None,
            "finding": None,
            "peer": None,
            "technique": None,
            "evidence": {},
            "series": {},
            "names": published_listing([], 0),
            "direction": self.direction,
            "likely_class": classes[0][0] if classes else None,
            "flows": tally["flows"],
            "unanswered": tally["unanswered"],
            "src_bytes": tally["src_bytes"],
            "dst_bytes": tally["dst_bytes"],
            "max_score": tally["max_score"],
            "sources": _listing(tally["sources"], tally["flows"]),
            "destinations": _listing(tally["destinations"], tally["flows"]),
            "services": _listing(tally["channels"], tally["flows"]),
            "timeline": {
                "seconds": timeline["width"] * 60,
                "buckets": [{"time": minute * 60, "flows": flows} for minute, flows in timeline["counts"]],
            },
            "drivers": drivers,
            "samples": [_published(sample) for sample in tally["samples"]],
        }


def _listing(spread: Spread, flows: int) -> dict[str, Any]:
    top = [{"value": value, "flows": count} for value, count in ranked(spread)]
    return published_listing(top, min(variety(spread), flows))


def published_listing(values: list[Any], count: int) -> dict[str, Any]:
    return {"count": count, "top": values[:_LISTED], "others": [each["value"] for each in values[_LISTED:]]}


def _published(sample: dict[str, Any]) -> dict[str, Any]:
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
