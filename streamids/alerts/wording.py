"""An alert in words."""

from typing import Any

from rich.filesize import decimal

from streamids.alerts.tally import SKETCH, Spread, Tally, only, ranked, variety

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
        return f"Unusual records: {_named(tally['classes'], 'classes') or _services(tally) or 'any kind'}"
    source, target = _brief(tally["sources"], "sources"), _brief(tally["destinations"], "hosts")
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
    flows, unanswered = tally["flows"], tally["unanswered"]
    span = _span(tally["last"] - tally["first"]) if timed else ""
    services = _services(tally)
    if not _addressed(tally):
        return _counted(flows, "unusual record") + (f" of {services}" if services else "") + span
    source = _named(tally["sources"], "sources") or "An unknown source"
    source = source.replace("about ", "About ", 1)
    target = _named(tally["destinations"], "hosts") or "an unknown host"
    target += f" on {services}" if services else ""
    connections = _counted(flows, "unanswered connection" if unanswered == flows else "connection")
    partly = f", {unanswered:,} unanswered" if 0 < unanswered < flows else ""
    if kind == "upload":
        return f"{source} sent {decimal(tally['src_bytes'] or 0)} to {target} in {connections}{span}"
    peak = f", up to {tally['timeline']['peak']:,} a minute" if kind == "flood" else ""
    return f"{source} made {connections} to {target}{span}{partly}{peak}"


def _addressed(tally: Tally) -> bool:
    return bool(tally["sources"]["top"] or tally["destinations"]["top"])


def _services(tally: Tally) -> str | None:
    return _named(tally["channels"], "services" if _addressed(tally) else "kinds")


def _brief(spread: Spread, plural: str) -> str:
    if not spread["top"]:
        return "an unknown address"
    count = variety(spread)
    return only(spread) or (f"{count} {plural}" if count < SKETCH else f"about {_rounded(count)} {plural}")


def _named(spread: Spread, plural: str) -> str | None:
    """`a`, `a and b`, `40 hosts`, or `40 hosts (mostly a)`."""
    top = ranked(spread)
    if len(top) <= 2:
        return " and ".join(value for value, _ in top) or None
    leads = top[0][1] > sum(count for _, count in top[1:]) + variety(spread) - len(top)
    return _brief(spread, plural) + (f" (mostly {top[0][0]})" if leads else "")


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
