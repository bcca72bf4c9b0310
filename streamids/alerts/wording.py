"""An alert in words."""

from typing import Any, Literal

from rich.filesize import decimal

from streamids.alerts.aggregate import Aggregate
from streamids.alerts.distribution import MOST_VALUES, only, ranked, top_share

Listed = Literal["sources", "destinations", "services", "classes"]

_TITLES = {
    "probes": "Unanswered probes of {target}",
    "flood": "Flood on {target} from {source}",
    "scan": "Scan from {source}",
    "upload": "Large upload from {source} to {target}",
    "repeated": "Repeated connections from {source} to {target}",
    "unusual": "Unusual traffic from {source} to {target}",
}
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def title(kind: str, aggregate: Aggregate) -> str:
    if not _addressed(aggregate):
        kinds = _named(aggregate, "classes", "classes") or _services(aggregate)
        return f"Unusual records: {kinds}" if kinds else "Unusual records"
    source, target = _brief(aggregate, "sources", "sources"), _brief(aggregate, "destinations", "hosts")
    return _TITLES[kind].format(source=source, target=target)


def sentence(kind: str, aggregate: Aggregate, timed: bool, drivers: list[dict[str, Any]]) -> str:
    text = _activity(kind, aggregate, timed)
    if classes := ranked(aggregate["classes"]["top"]):
        text += f", resembling {classes[0][0]}"
    reasons = [
        f"{driver['description']} ({_value(driver['observed'])}, expected {_value(driver['expected'])})"
        for driver in drivers[:2]
    ]
    return text + ("; unusual in " + " and ".join(reasons) if reasons else "") + "."


def _activity(kind: str, aggregate: Aggregate, timed: bool) -> str:
    flows, unanswered = (
        max(aggregate["flows"] - aggregate["replies"], aggregate["replies"]),
        aggregate["unanswered"],
    )
    span = _span(aggregate["last"] - aggregate["first"]) if timed else ""
    services = _services(aggregate)
    if not _addressed(aggregate):
        return _counted(flows, "unusual record") + (f" of {services}" if services else "") + span
    source = _named(aggregate, "sources", "sources") or "An unknown source"
    source = source.replace("about ", "About ", 1)
    target = _named(aggregate, "destinations", "hosts") or "an unknown host"
    target += f" on {services}" if services else ""
    connections = _counted(flows, "unanswered connection" if unanswered == flows else "connection")
    partly = f", {unanswered:,} unanswered" if 0 < unanswered < flows else ""
    if kind == "upload":
        sent, received = decimal(aggregate["src_bytes"] or 0), aggregate["dst_bytes"]
        back = f", receiving {decimal(received)}" if received else ""
        return f"{source} sent {sent} to {target} in {connections}{span}{back}"
    peak = f", up to {aggregate['timeline']['peak']:,} a minute" if kind == "flood" else ""
    return f"{source} made {connections} to {target}{span}{partly}{peak}"


def _addressed(aggregate: Aggregate) -> bool:
    return bool(aggregate["sources"]["top"] or aggregate["destinations"]["top"])


def _services(aggregate: Aggregate) -> str | None:
    return _named(aggregate, "services", "services" if _addressed(aggregate) else "kinds")


def _brief(aggregate: Aggregate, name: Listed, plural: str) -> str:
    values = aggregate[name]
    if not values["top"]:
        return "an unknown address"
    count = min(values["count"], aggregate["flows"])
    return only(values) or (
        f"{count} {plural}" if count <= MOST_VALUES else f"about {_rounded(count)} {plural}"
    )


def _named(aggregate: Aggregate, name: Listed, plural: str) -> str | None:
    """`a`, `a and b`, `40 hosts`, or `40 hosts (mostly a)`."""
    top = ranked(aggregate[name]["top"])
    if len(top) <= 2:
        return " and ".join(value for value, _ in top) or None
    leads = top_share(aggregate[name], aggregate["flows"]) > 0.5
    return _brief(aggregate, name, plural) + (f" (mostly {top[0][0]})" if leads else "")


def _rounded(count: int) -> str:
    return f"{round(count, 2 - len(str(count))):,}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _span(seconds: float) -> str:
    return next(
        (f" over {round(seconds / size):,} {unit}s" for unit, size in _UNITS if seconds >= 2 * size), ""
    )


def _value(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or "not given"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2g}" if abs(value) < 10 else f"{value:.0f}"
