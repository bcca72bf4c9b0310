"""What kind of activity an alert is, and how much it matters.

Each pattern has a measure and a size at which it deserves a look. Reaching that size makes an
alert medium, and each tenfold beyond it adds about one level. Direction, the strength of the
scores and a likely attack class then move it by a few points.
"""

from math import log10
from typing import NamedTuple

from streamids.alerts.tally import Tally, distinct, top_share, variety

FLOOD_PER_MINUTE = 300
SCAN_BREADTH = 20
LARGE_UPLOAD = 50_000_000
PERSISTENT_MINUTES = 15
MANY_RECORDS = 1000

SEVERITIES = {"low": 0, "medium": 40, "high": 60, "critical": 80}
_MEDIUM = SEVERITIES["medium"]
_PER_TENFOLD = 22
# A host of one's own that attacks or calls out is compromised; one that is attacked may not be.
_DIRECTION_POINTS = {"outbound": 8, "internal": 0, "inbound": -8}
_MOST_FOR_STRENGTH = 10
_FOR_KNOWN_CLASS = 15
# A pattern is named from this share of its size on.
_NAMED_FROM = 0.3


class Assessment(NamedTuple):
    kind: str
    risk: int


def severity_of(risk: int) -> str:
    return [name for name, least in SEVERITIES.items() if risk >= least][-1]


def is_flood(tally: Tally) -> bool:
    """Many flows a minute at one target, and not one scanner working through its ports."""
    return _flood_size(tally) >= 1


def assess(tally: Tally, direction: str | None, probes: bool) -> Assessment:
    flows = tally["flows"]
    strength = min(tally["strength"] / flows * 3, _MOST_FOR_STRENGTH)
    if probes and not is_flood(tally):
        return Assessment("probes", min(round(5 + 3 * log10(flows)), _MEDIUM - 1))
    kind, size = ("flood", _flood_size(tally)) if is_flood(tally) else _largest_pattern(tally, direction)
    known = _FOR_KNOWN_CLASS * top_share(tally["classes"], flows)
    if size < 1:
        risk = min(15 + 15 * size + strength, _MEDIUM - 1) + known
    else:
        points = _PER_TENFOLD * log10(size) + _DIRECTION_POINTS.get(direction or "", 0)
        risk = _MEDIUM + max(points + strength + known + 10 * (kind == "flood"), 0)
    return Assessment(kind if size >= _NAMED_FROM else "unusual", min(int(risk), 100))


def _largest_pattern(tally: Tally, direction: str | None) -> tuple[str, float]:
    flows = tally["flows"]
    if not tally["sources"]["top"] and not tally["destinations"]["top"]:
        return "unusual", flows / MANY_RECORDS
    # Stray flows of many hosts add up to nothing, so each measure is that of the leading host.
    source, target = top_share(tally["sources"], flows), top_share(tally["destinations"], flows)
    breadth = max(variety(tally["destinations"]), variety(tally["channels"]))
    surplus = (tally["src_bytes"] or 0) - (tally["dst_bytes"] or 0)
    minutes = distinct(tally["timeline"]["sketch"])
    sizes = {
        "scan": breadth * source * tally["unanswered"] / flows / SCAN_BREADTH,
        "upload": surplus / LARGE_UPLOAD / (1 if direction == "outbound" else 20),
        "repeated": min(minutes, flows * source * target) * source * target / PERSISTENT_MINUTES,
    }
    kind = max(sizes, key=sizes.__getitem__)
    return kind, sizes[kind]


def _flood_size(tally: Tally) -> float:
    flows = tally["flows"]
    many_sources = variety(tally["sources"]) >= SCAN_BREADTH
    spread_out = many_sources and top_share(tally["sources"], flows) < 0.5
    focus = 1 if spread_out else top_share(tally["channels"], flows)
    return tally["timeline"]["peak"] * top_share(tally["destinations"], flows) * focus / FLOOD_PER_MINUTE
