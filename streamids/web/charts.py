"""The metrics of every partition, merged into one series per chart, and drawn."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamids.alerts.plots import Format, Plot, amount
from streamids.metrics.measures import confusion_measures, ratio
from streamids.web.traces import CONFUSION, GAUGES, Floats, Trace

POINTS = 120
_SHORTEST_SECONDS, _SHORTEST_STEP = 60, 3

Series = dict[str, Any]


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


class _Chart(NamedTuple):
    title: str
    lines: dict[str, str]
    """Series, and their labels."""
    unit: Format = amount
    log: bool = False
    when_empty: str = "No data in this span."


_CHARTS = (
    _Chart("Flows judged a second", {"throughput": ""}),
    _Chart("Lag, in messages", {"lag": ""}),
    _Chart("Alert rate", {"alert_rate": ""}, _percent),
    _Chart(
        "Score against threshold",
        {"score_p50": "median", "score_p99": "p99", "threshold": "threshold"},
        log=True,
    ),
    _Chart(
        "Rolling quality",
        {"accuracy": "accuracy", "f1": "F1"},
        _percent,
        False,
        "No recent flow has a label.",
    ),
)


def chart_series(
    traces: Sequence[Trace], lags: Mapping[float, int], seconds: float, now: float, sampled_until: float = 0
) -> Series:
    """Over the last `seconds`, or since the first sample if that is later. NaN is a gap.

    `lags` are the broker's, by time. Before the first of them, the workers' own stand in.
    """
    first = min([*(trace.start for trace in traces), *lags], default=now)
    start = min(max(now - seconds, first), now - _SHORTEST_SECONDS)
    edges = np.linspace(start, now, min(POINTS, int(now - start) // _SHORTEST_STEP) + 1)
    steps = len(edges) - 1
    records, warming_up, anomalies = sum(
        (each.rises(edges, sampled_until) for each in traces), np.zeros((3, steps))
    )
    table = np.ma.masked_invalid(
        [np.full((len(GAUGES), steps), np.nan), *(each.gauges(edges) for each in traces)]
    )
    sums, means = (
        dict(zip(GAUGES, each.filled(np.nan), strict=True)) for each in (table.sum(0), table.mean(0))
    )
    quality = confusion_measures(*(sums[name] for name in CONFUSION))
    series = {
        "time": edges[1:],
        "throughput": records / np.diff(edges),
        "alert_rate": ratio(anomalies, (records - warming_up).round(6)),
        "lag": np.where(edges[1:] >= min(lags, default=np.inf), _peaks(lags, edges), sums["lag"]),
        **{name: means[name] for name in ("score_p50", "score_p99", "threshold")},
        "accuracy": quality["accuracy"],
        # With no attack to find, F1 says nothing.
        "f1": np.where(sums["tp"] + sums["fn"] > 0, quality["f1"], np.nan),
        "drift": np.histogram([time for each in traces for time in each.drift_times()], edges)[0] > 0,
    }
    return {name: values.tolist() for name, values in series.items()}


def drawn(series: Series) -> list[dict[str, Any]]:
    return [
        {"title": chart.title, "keys": chart.lines, "svg": _svg(chart, series), "empty": chart.when_empty}
        for chart in _CHARTS
    ]


def _peaks(lags: Mapping[float, int], edges: Floats) -> Floats:
    """A sample stands for the few seconds after it too, so that a late one leaves no gap."""
    peaks, times = np.full(len(edges) + 1, np.nan), np.array(list(lags))
    for later in (0, _SHORTEST_STEP):
        np.fmax.at(peaks, edges.searchsorted(times + later), list(lags.values()))
    return peaks[1:-1]


def _svg(chart: _Chart, series: Series) -> str | None:
    times, values = series["time"], [value for name in chart.lines for value in series[name]]
    if np.isnan(values).all():
        return None
    step = times[1] - times[0]
    plot = Plot(chart.title, (times[0] - step, times[-1]), values, chart.unit, chart.log)
    plot.label_times()
    for end in np.compress(series["drift"], times):
        plot.shade(end - step, end, "drift")
    for name in chart.lines:
        plot.line(times, series[name], name)
    return plot.svg()
