"""An alert's evidence, ready to show: its series and timeline as SVG, and its numbers as text."""

import math
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from streamids.alerts.plots import Format, Plot, amount, bars_over_time

# Beyond this many times the median, one value would flatten the rest on a linear axis.
_LINEAR_RANGE = 20


class Figure(NamedTuple):
    title: str
    svg: str
    """Safe to put in a page as it is."""


def figures(alert: dict[str, Any]) -> list[Figure]:
    drawn = [_series(name, values) for name, values in alert["series"].items() if values]
    if flows := {bucket["time"]: bucket["flows"] for bucket in alert["timeline"]["buckets"]}:
        title = "Flows over time" if alert["flows"] else "Look-ups over time"
        drawn.append(Figure(title, bars_over_time(title, flows, alert["timeline"]["seconds"])))
    return drawn


def evidence_rows(alert: dict[str, Any]) -> list[tuple[str, str]]:
    """
    >>> evidence_rows({"evidence": {"median_pause_seconds": 59.97, "connections": 1440}})
    [('median pause seconds', '60'), ('connections', '1,440')]
    """
    return [
        (name.replace("_", " "), f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}")
        for name, value in alert["evidence"].items()
        if value is not None
    ]


def size(count: float) -> str:
    return f"{amount(count)}B"


def _series(name: str, numbers: Sequence[float | None]) -> Figure:
    """A dot for each value, in order: a machine's rhythm shows as a level band."""
    values = [math.nan if number is None else number for number in numbers]
    known = list(filter(math.isfinite, values)) or [0]
    unit, middle = _unit(name), median(known)
    title = name.replace("_", " ").capitalize()
    plot = Plot(title, (0, len(values) + 1), known, unit, log=0 < middle * _LINEAR_RANGE < max(known))
    plot.label_x(lambda at: f"{len(values):,} values, median {unit(middle)}" if 0 < at <= len(values) else "")
    for place, value in enumerate(values, 1):
        if math.isfinite(value):
            plot.dot(place, value)
    return Figure(title, plot.svg())


def _unit(name: str) -> Format:
    words = set(name.split("_"))
    if words & {"pauses", "durations", "seconds"}:
        return lambda seconds: f"{amount(seconds)}s"
    return size if words & {"sizes", "bytes"} else amount
