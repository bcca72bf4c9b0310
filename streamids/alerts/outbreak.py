"""Many hosts that scan the same service, as a worm's victims do: one incident."""

from dataclasses import dataclass, field
from typing import NamedTuple

from streamids.alerts.clock import DAY
from streamids.alerts.distribution import Distribution, distribution, merged_distribution, ranked
from streamids.alerts.finding import Finding, Listed, Listing
from streamids.alerts.finding_alert import FindingAlert
from streamids.alerts.keys import ANY
from streamids.alerts.timeline import published_timeline, timeline

OUTBREAK_HOSTS = 10
SPREADING_KINDS = ("scan", "lateral_movement")

_MOST_MEMBERS, _MOST_LISTED = 20_000, 5000
_FEW_SERVICES = 8
_HOUR = 3600
_FOR_SPREADING = 15


class Member(NamedTuple):
    host: str
    risk: int
    first_time: float
    last_time: float
    flows: int
    unanswered: int


def family_of(finding: Finding) -> str:
    """What findings must have in common to be one outbreak."""
    services = [each["value"] for each in finding["services"]["top"]]
    service = min(services) if 0 < finding["services"]["count"] <= _FEW_SERVICES else ANY
    return f"{finding['site']} {finding['direction']} {service}"


def coincide(one: Finding, other: Finding) -> bool:
    return max(one["first_time"], other["first_time"]) <= min(one["last_time"], other["last_time"]) + _HOUR


def follows(found: Finding, outbreak: Finding) -> bool:
    """A scan that was over an hour before an outbreak began is another matter, and keeps its own alert."""
    began, ended = outbreak["first_time"], outbreak["last_time"]
    return found["last_time"] >= began - _HOUR and found["first_time"] <= ended + DAY


@dataclass(kw_only=True, eq=False)
class Outbreak(FindingAlert):
    """`finding` is that of its first host, under the outbreak's own key."""

    members: dict[str, Member] = field(default_factory=dict)
    """By the key of each finding."""
    targets: Distribution = field(default_factory=lambda: distribution({}))

    def __post_init__(self) -> None:
        super().__post_init__()
        self.members = {key: Member(*member) for key, member in self.members.items()}

    def admit(self, found: Finding) -> bool:
        """Add or update a finding, and return whether that changed anything."""
        times = found["first_time"], found["last_time"]
        member = Member(found["host"], found["risk"], *times, found["flows"], found["unanswered"])
        known = self.members.get(found["key"])
        if member == known or (known is None and len(self.members) >= _MOST_MEMBERS):
            return False
        self.members[found["key"]] = member
        # A finding repeats its earlier flows, which must not be counted again.
        targets = {each["value"]: 0 if known else each["flows"] for each in found["destinations"]["top"]}
        self.targets = merged_distribution(self.targets, distribution(targets))
        self.finding["first_time"] = min(self.finding["first_time"], member.first_time)
        self.finding["last_time"] = max(self.finding["last_time"], member.last_time)
        self.finding["risk"] = max(self.finding["risk"], member.risk)
        self.finding["topics"] = sorted({*self.finding["topics"], *found["topics"]})
        self.withdrawn = False
        return True

    def described(self) -> Finding:
        hosts: dict[str, int] = {}
        by_minute: dict[int, int] = {}
        members = sorted(self.members.values(), key=lambda member: (member.first_time, member.host))
        for member in members:
            hosts[member.host] = hosts.get(member.host, 0) + member.flows
            minute = int(member.first_time // 60)
            by_minute[minute] = by_minute.get(minute, 0) + member.flows
        services, flows = self.finding["services"], sum(hosts.values())
        few = 0 < services["count"] <= _FEW_SERVICES
        service = ", ".join(each["value"] for each in services["top"]) if few else "many ports"
        first = f" The first was {members[0].host}." if members else ""
        return {
            **self.finding,
            "peer": None,
            "title": f"{len(hosts):,} hosts are scanning {service}",
            "summary": f"{len(hosts):,} hosts each tried many others on {service}, as a worm does, "
            f"in {flows:,} connections.{first}",
            "evidence": {"hosts": len(hosts), "targets": self.targets["count"]},
            "series": {},
            "flows": flows,
            "unanswered": sum(member.unanswered for member in members),
            "src_bytes": None,
            "dst_bytes": None,
            "sources": _listing(list(hosts.items()), len(hosts)),
            "destinations": _listing(ranked(self.targets["top"]), self.targets["count"]),
            "timeline": published_timeline(timeline([list(item) for item in by_minute.items()])),
        }

    def _found_risk(self) -> int:
        return min(self.finding["risk"] + _FOR_SPREADING, 100)


def _listing(counts: list[tuple[str, int]], count: int) -> Listing:
    top = [Listed(value=value, flows=flows) for value, flows in counts[:_MOST_LISTED]]
    return Listing(count=count, top=top)
