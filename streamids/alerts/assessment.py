"""What kind of activity an alert is, and how much it matters.

Each pattern has a measure and a size at which it deserves a look. Reaching that size makes an
alert medium, and each tenfold beyond it adds about one level. Direction, the strength of the
scores and a likely attack class then move it by a few points.
"""

from collections.abc import Sequence
from math import log10, sqrt
from typing import NamedTuple

from streamids.alerts.clock import DAY
from streamids.alerts.tally import Tally, distinct, top_share, variety

FLOOD_PER_MINUTE = 300
SCAN_BREADTH = 20
LARGE_UPLOAD = 100_000_000
PERSISTENT = 20
MANY_FLOWS = 1000
CROWD = 16

SEVERITIES = {"low": 0, "medium": 40, "high": 60, "critical": 80}
_MEDIUM = SEVERITIES["medium"]
_PER_TENFOLD = 22
# A host of one's own that attacks or calls out is compromised; one that is attacked may not be.
_DIRECTION_POINTS = {"outbound": 8, "internal": 0, "inbound": -8}
_PER_DOUBLING, _MOST_FOR_STRENGTH = 2, 8
_FOR_KNOWN_CLASS = 15
_FOR_FLOOD = 10
# Large transfers that stay at home are everyday work.
_INTERNAL_DISCOUNT = 20
# A pattern is named from this share of its size on.
_NAMED_FROM = 0.4


class Assessment(NamedTuple):
    kind: str
    risk: int


def severity_of(risk: int) -> str:
    return [name for name, least in SEVERITIES.items() if risk >= least][-1]


def persistence(flows: float, minutes: float) -> float:
    """Flows in separate minutes are separate evidence; n in one minute count as the root of n."""
    return sqrt(flows * minutes)


def insistence(tally: Tally, direction: str | None) -> float:
    """From 1 to 2. Ordinary software gives up on an outside host that does not answer."""
    return 1 + tally["unanswered"] / tally["flows"] * (direction == "outbound")


def upload_size(tally: Tally, direction: str | None) -> float:
    """Bytes sent beyond those received, in units of a large upload."""
    surplus = (tally["src_bytes"] or 0) - (tally["dst_bytes"] or 0)
    return surplus / LARGE_UPLOAD / (_INTERNAL_DISCOUNT if direction == "internal" else 1)


def is_flood(tally: Tally) -> bool:
    """Many flows a minute at one target, and not one scanner working through its ports."""
    return _flood_size(tally) >= 1


def assess_probes(tally: Tally) -> Assessment:
    return Assessment("probes", min(round(5 + 3 * log10(tally["flows"])), _MEDIUM - 1))


def assess(
    tally: Tally, direction: str | None, earlier: Sequence[int] = (0, 0), strays: bool = False
) -> Assessment:
    """`earlier` is the flows and minutes that a conversation had before it got its own alert.
    `strays` are what is left of a host's flows once the persistent conversations have theirs."""
    flows = tally["flows"]
    sizes = {"flood": _flood_size(tally)} if is_flood(tally) else _pattern_sizes(tally, direction, earlier)
    if strays:
        sizes.pop("repeated", None)
    kind, size = max(sizes.items(), key=lambda item: item[1])
    strength = min(tally["strength"] / flows * _PER_DOUBLING, _MOST_FOR_STRENGTH)
    known = _FOR_KNOWN_CLASS * top_share(tally["classes"], flows)
    if size < 1:
        risk = min(15 + 15 * size + strength, _MEDIUM - 1) + known
    else:
        points = _PER_TENFOLD * log10(size) + _DIRECTION_POINTS.get(direction or "", 0)
        risk = _MEDIUM + max(points + strength + known + _FOR_FLOOD * (kind == "flood"), 0)
    return Assessment(kind if size >= _NAMED_FROM else "unusual", min(int(risk), 100))


def _pattern_sizes(tally: Tally, direction: str | None, earlier: Sequence[int]) -> dict[str, float]:
    flows = tally["flows"]
    if not tally["sources"]["top"] and not tally["destinations"]["top"]:
        return {"unusual": flows / MANY_FLOWS}
    # Stray flows of many hosts add up to nothing, so each measure is that of the leading host.
    source, target = top_share(tally["sources"], flows), top_share(tally["destinations"], flows)
    failing = tally["unanswered"] / flows
    # Reaching many hosts on the Internet is ordinary. Reaching many neighbours, or ports, is not.
    hosts = variety(tally["destinations"]) * (1 if direction == "internal" else failing)
    ports = variety(tally["channels"]) * max(target, failing)
    leading = flows * source * target
    minutes = min(distinct(tally["timeline"]["sketch"]) * source * target, leading)
    # Amounts are per day, or whatever recurs every night would climb to the top by age alone.
    days = max((tally["last"] - tally["first"]) / DAY, 1)
    # What a crowd of hosts does alike is more often a service than an attack.
    weight = insistence(tally, direction) / days / sqrt(max(variety(tally["sources"]) / CROWD, 1))
    return {
        "scan": max(hosts, ports) * source / SCAN_BREADTH,
        "upload": weight * source * upload_size(tally, direction),
        "repeated": weight * persistence(leading + earlier[0], minutes + earlier[1]) / PERSISTENT,
        "unusual": weight * flows * source / MANY_FLOWS,
    }


def _flood_size(tally: Tally) -> float:
    flows = tally["flows"]
    many_sources = variety(tally["sources"]) >= SCAN_BREADTH
    spread_out = many_sources and top_share(tally["sources"], flows) < 0.5
    focus = 1 if spread_out else top_share(tally["channels"], flows)
    return tally["timeline"]["peak"] * top_share(tally["destinations"], flows) * focus / FLOOD_PER_MINUTE
