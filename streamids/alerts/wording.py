"""An alert in words."""

from typing import Any, Literal

from rich.filesize import decimal

from streamids.alerts.tally import SKETCH, Tally, only, ranked, top_share, variety

Listed = Literal["sources", "destinations", "channels", "classes"]

_TITLES = {
    "probes": "Unanswered probes of {target}",
    "flood": "Flood on {target} from {source}",
    "scan": "Scan from {source}",
    "upload": "Large upload from {source} to {target}",
    "repeated": "Repeated connections from {source} to {target}",
    "unusual": "Unusual traffic from {source} to {target}",
}
_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def title(kind: str, tally: Tally) -> str:
    if not _addressed(tally):
        kinds = _named(tally, "classes", "classes") or _services(tally)
        return f"Unusual records: {kinds}" if kinds else "Unusual records"
    source, target = _brief(tally, "sources", "sources"), _brief(tally, "destinations", "hosts")
    return _TITLES[kind].format(source=source, target=target)


def sentence(kind: str, tally: Tally, timed: bool, earlier: int, drivers: list[dict[str, Any]]) -> str:
    text = _activity(kind, tally, timed)
    if earlier:
        text += f", after {earlier:,} in another alert"
    if classes := ranked(tally["classes"]):
        text += f", resembling {classes[0][0]}"
    reasons = [
        f"{driver['description']} ({_value(driver['observed'])}, expected {_value(driver['expected'])})"
        for driver in drivers[:2]
    ]
    return text + ("; unusual in " + " and ".join(reasons) if reasons else "") + "."


def _activity(kind: str, tally: Tally, timed: bool) -> str:
    flows, unanswered = max(tally["flows"] - tally["replies"], tally["replies"]), tally["unanswered"]
    span = _span(tally["last"] - tally["first"]) if timed else ""
    services = _services(tally)
    if not _addressed(tally):
        return _counted(flows, "unusual record") + (f" of {services}" if services else "") + span
    source = _named(tally, "sources", "sources") or "An unknown source"
    source = source.replace("about ", "About ", 1)
    target = _named(tally, "destinations", "hosts") or "an unknown host"
    target += f" on {services}" if services else ""
    connections = _counted(flows, "unanswered connection" if unanswered == flows else "connection")
    partly = f", {unanswered:,} unanswered" if 0 < unanswered < flows else ""
    if kind == "upload":
        sent, received = decimal(tally["src_bytes"] or 0), tally["dst_bytes"]
        back = f", receiving {decimal(received)}" if received else ""
        return f"{source} sent {sent} to {target} in {connections}{span}{back}"
    peak = f", up to {tally['timeline']['peak']:,} a minute" if kind == "flood" else ""
    return f"{source} made {connections} to {target}{span}{partly}{peak}"


def _addressed(tally: Tally) -> bool:
    return bool(tally["sources"]["top"] or tally["destinations"]["top"])


def _services(tally: Tally) -> str | None:
    return _named(tally, "channels", "services" if _addressed(tally) else "kinds")


def _brief(tally: Tally, name: Listed, plural: str) -> str:
    spread = tally[name]
    if not spread["top"]:
        return "an unknown address"
    count = min(variety(spread), tally["flows"])
    return only(spread) or (f"{count} {plural}" if count < SKETCH else f"about {_rounded(count)} {plural}")


def _named(tally: Tally, name: Listed, plural: str) -> str | None:
    """`a`, `a and b`, `40 hosts`, or `40 hosts (mostly a)`."""
    top = ranked(tally[name])
    if len(top) <= 2:
        return " and ".join(value for value, _ in top) or None
    leads = top_share(tally[name], tally["flows"]) > 0.5
    return _brief(tally, name, plural) + (f" (mostly {top[0][0]})" if leads else "")


def _rounded(count: int) -> str:
    return f"{count - count % 10 ** (len(str(count)) - 2):,}"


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
