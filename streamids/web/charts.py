"""Metrics messages of every partition, merged into one series per chart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

POINTS = 120
_MOST_SAMPLES = 1000

_COUNTERS = ("records", "warming_up", "anomalies")
_ROLLING = ("score_p50", "score_p99", "accuracy", "f1")
_COLUMNS = (*_COUNTERS, *_ROLLING, "threshold", "lag", "drift")


class Trace:
    """One model's metrics: a sample a second, with the older ones thinned as it fills."""

    def __init__(self) -> None:
        self._samples: dict[int, list[float]] = {}

    def add(self, metrics: dict[str, Any]) -> None:
        values = [
            *(metrics["cumulative"][name] for name in _COUNTERS),
            *(metrics["rolling"][name] for name in _ROLLING),
            metrics["threshold"],
            metrics.get("lag"),
            metrics["model"].get("drift", False),
        ]
        sample = [np.nan if value is None else float(value) for value in values]
        second = int(metrics["time"])
        held = self._samples.get(second, sample)
        drift = max(held[-1], sample[-1])
        self._samples[second] = [*(sample if sample[0] >= held[0] else held)[:-1], drift]
        if len(self._samples) > _MOST_SAMPLES:
            self._thin()

    def columns(self) -> tuple[NDArray[np.float64], dict[str, NDArray[np.float64]]]:
        seconds = sorted(self._samples)
        table = np.array([self._samples[second] for second in seconds])
        return np.array(seconds, np.float64) + 1, dict(zip(_COLUMNS, table.T, strict=True))

    def _thin(self) -> None:
        """Keep samples as far apart as a share of their age, so that every time scale can be drawn."""
        newest = kept = max(self._samples)
        for second in sorted(self._samples, reverse=True)[1:]:
            if kept - second > (newest - second) / 60:
                kept = second
            else:
                self._samples[kept][-1] = max(self._samples[kept][-1], self._samples.pop(second)[-1])


def chart_series(traces: Sequence[Trace], seconds: float, now: float) -> dict[str, Any]:
    """Over the last `seconds`, or since the first sample if that is later. NaN is a gap."""
    tables = [trace.columns() for trace in traces]
    if not tables:
        return {"time": []}
    start = min(max(now - seconds, min(times[0] for times, _ in tables)), now - 10)
    edges = np.linspace(start, now, min(POINTS, int(now - start)) + 1)

    def rise(name: str) -> NDArray[np.float64]:
        # A counter falls only where a model was reset.
        rises = [np.diff(np.interp(edges, times, columns[name])).clip(0) for times, columns in tables]
        return np.sum(rises, axis=0)

    def latest(name: str) -> np.ma.MaskedArray[Any, Any]:
        """[models, points]: each model's last value by the end of each step."""
        values = [
            np.append(np.nan, columns[name])[times.searchsorted(edges[1:], "right")]
            for times, columns in tables
        ]
        return np.ma.masked_invalid(values)

    scored = rise("records") - rise("warming_up")
    series = {
        "time": edges[1:],
        "throughput": rise("records") / np.diff(edges),
        "alert_rate": rise("anomalies") / np.where(scored > 0, scored, np.nan),
        "lag": latest("lag").sum(axis=0).filled(np.nan),
        **{name: latest(name).mean(axis=0).filled(np.nan) for name in (*_ROLLING, "threshold")},
        "drift": sum(np.histogram(times[columns["drift"] > 0], edges)[0] for times, columns in tables) > 0,
    }
    return {name: np.asarray(values).tolist() for name, values in series.items()}
