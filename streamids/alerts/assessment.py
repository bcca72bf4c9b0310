"""What kind of activity the model's anomalous flows are, and how suspicious.

Being unusual is no ground for suspicion, however large or long: findings judge beacons and uploads.
An alert is medium or above only for a flood, a scan, rapid calls to an outside host that never
answers, an attack class that labels have named, or a mass of records without addresses.
"""

from math import log10
from typing import NamedTuple

from streamids.alerts.aggregate import Aggregate, mostly_unanswered
from streamids.alerts.distribution import top_share
from streamids.alerts.keys import ANY, Key
from streamids.alerts.kinds import ModelKind

SEVERITIES = {"low": 0, "medium": 40, "high": 60, "critical": 80}
MEDIUM = SEVERITIES["medium"]

# The sizes at which each is medium.
_FLOOD_PER_MINUTE = 300
_SCAN_BREADTH = 20
_HAMMERING_CALLS, _HAMMERING_PER_MINUTE = 100, 30
_MANY_RECORDS = 1000
# The sizes at which a low alert is given a name.
_LARGE_UPLOAD = 40_000_000
_REPEATED_MINUTES = 8

# Clients work through many time and name servers, and keep at it during an outage.
_SERVER_POOLS = ("udp/123", "udp/53")
# High takes a flood, or the evidence of a finding, which also sees the flows that the model passed.
_BELOW_HIGH = SEVERITIES["high"] - 1

_CROWD = 20
_PER_TENFOLD = 22
# A host of one's own that floods others is compromised; one that is flooded may not be.
_FLOOD_POINTS: dict[str | None, int] = {"outbound": 18, "inbound": 2}
_OTHER_FLOOD_POINTS = 10
_PER_DOUBLING, _MOST_FOR_STRENGTH = 2, 8
_FOR_KNOWN_CLASS = 15


class Assessment(NamedTuple):
    kind: ModelKind
    risk: int


def severity_of(risk: int) -> str:
    return [name for name, least in SEVERITIES.items() if risk >= least][-1]


def assess(key: Key, flows: Aggregate) -> Assessment:
    count = flows["flows"]
    strength = min(flows["strength"] / count * _PER_DOUBLING, _MOST_FOR_STRENGTH)
    low = min(15 + 5 * log10(count) + strength, MEDIUM - 1)
    kind: ModelKind
    if key.is_overflow:
        return Assessment("unusual", int(low))
    if not key.has_addresses:
        kind, risk = "unusual", _above(count / _MANY_RECORDS) + strength if count >= _MANY_RECORDS else low
    elif (size := _flood_size(flows)) >= 1:
        kind, risk = "flood", _above(size) + strength + _FLOOD_POINTS.get(key.direction, _OTHER_FLOOD_POINTS)
    elif _is_probes(key, flows):
        return Assessment("probes", int(5 + 3 * log10(count)))
    elif key.direction == "outbound" and key.service in _SERVER_POOLS:
        kind, risk = _harmless_kind(flows), low
    elif (size := _scan_size(flows)) >= 1:
        kind, risk = "scan", min(_above(size) + strength, _BELOW_HIGH)
    elif (size := _hammering_size(key, flows)) >= 1:
        kind, risk = "repeated", min(_above(size) + strength, _BELOW_HIGH)
    else:
        kind, risk = _harmless_kind(flows), low
    risk += _FOR_KNOWN_CLASS * top_share(flows["classes"], count)
    return Assessment(kind, min(max(int(risk), least_risk(flows)), 100))


def least_risk(flows: Aggregate) -> int:
    """Flows that mostly resemble an attack that someone labelled are at least medium."""
    return MEDIUM if top_share(flows["classes"], flows["flows"]) > 0.5 else 0


def _flood_size(flows: Aggregate) -> float:
    """Many flows a minute at one target, and not one scanner working through its ports."""
    count = flows["flows"]
    spread_out = flows["sources"]["count"] >= _CROWD and top_share(flows["sources"], count) < 0.5
    focus = 1 if spread_out else top_share(flows["services"], count)
    return flows["timeline"]["peak"] * top_share(flows["destinations"], count) * focus / _FLOOD_PER_MINUTE


def _above(size: float) -> float:
    return MEDIUM + _PER_TENFOLD * log10(size)


def _is_probes(key: Key, flows: Aggregate) -> bool:
    """Where no address is known to be at home, a crowd that gets no answer shows which side is."""
    crowd = key.direction == "external" and flows["sources"]["count"] >= _CROWD
    return mostly_unanswered(flows) and (key.direction == "inbound" or crowd)


def _scan_size(flows: Aggregate) -> float:
    """Hosts or ports tried in vain, by the average source."""
    tried = max(flows["destinations"]["count"], flows["services"]["count"])
    in_vain = min(tried, flows["unanswered"] / max(flows["sources"]["count"], 1))
    return in_vain / _SCAN_BREADTH


def _hammering_size(key: Key, flows: Aggregate) -> float:
    """Ordinary software backs off from an outside host that does not answer."""
    one_pair = key.direction == "outbound" and ANY not in (key.source, key.target)
    rapid = flows["timeline"]["peak"] >= _HAMMERING_PER_MINUTE
    return flows["unanswered"] / _HAMMERING_CALLS if one_pair and rapid else 0


def _harmless_kind(flows: Aggregate) -> ModelKind:
    if (flows["src_bytes"] or 0) - (flows["dst_bytes"] or 0) >= _LARGE_UPLOAD:
        return "upload"
    one_pair = flows["sources"]["count"] == flows["destinations"]["count"] == 1
    return "repeated" if one_pair and len(flows["timeline"]["counts"]) >= _REPEATED_MINUTES else "unusual"
