"""One model's metrics over time, in bounded memory."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamids.metrics.prequential import WINDOW

Floats = NDArray[np.float64]

COUNTERS = ("records", "warming_up", "anomalies")
CONFUSION = ("tp", "fp", "tn", "fn")
_ROLLING = ("score_p50", "score_p99", *CONFUSION)
GAUGES = (*_ROLLING, "threshold", "lag")

_MOST_SPANS = 1000
# A flow is reported at most this long after it was judged.
REPORT_SECONDS = 6.0


class _Span(NamedTuple):
    """Messages that came close together."""

    start: float
    end: float
    first: list[float]
    last: list[float]
    """The counters of the first and of the last."""
    gauges: list[float]
    drift: bool

    def merged(self, other: "_Span") -> "_Span":
        early = min(self, other, key=lambda span: (span.start, span.first))
        late = max(self, other, key=lambda span: (span.end, span.last))
        return late._replace(start=early.start, first=early.first, drift=self.drift or other.drift)


class Trace:
    """A span for each second, with the older ones merged as it fills."""

    def __init__(self) -> None:
        self._spans: dict[int, _Span] = {}

    def add(self, metrics: dict[str, Any]) -> None:
        time, counters = metrics["time"], [float(metrics["cumulative"][name]) for name in COUNTERS]
        values = (*map(metrics["rolling"].get, _ROLLING), metrics["threshold"], metrics.get("lag"))
        gauges = [np.nan if value is None else float(value) for value in values]
        span = _Span(time, time, counters, counters, gauges, bool(metrics["model"].get("drift")))
        self._spans[int(time)] = self._spans.get(int(time), span).merged(span)
        if len(self._spans) > _MOST_SPANS:
            self._thin()

    @property
    def start(self) -> float:
        return min(span.start for span in self._spans.values()) - REPORT_SECONDS

    def rises(self, edges: Floats, sampled_until: float) -> Floats:
        """[counters, steps]. Between two messages nothing happened, unless those between were not read."""
        spans = self._in_order()
        time, counters = -np.inf, [0.0] * len(COUNTERS) if spans[0].first[0] <= WINDOW else spans[0].first
        points = []
        for span in spans:
            is_unread = span.start <= sampled_until and span.first[0] - counters[0] > WINDOW
            if not is_unread:
                points.append([max(time, span.start - REPORT_SECONDS), *counters])
            time, counters = span.end, span.last
            points += [[span.start, *span.first], [time, *counters]]
        times, *columns = np.array(points).T
        # A counter falls only where a model was reset.
        totals = np.diff(columns, prepend=np.array(columns)[:, :1]).clip(0).cumsum(axis=1)
        # A worker's clock may be ahead of this one.
        ends = np.append(edges[:-1], np.inf)
        return np.diff([np.interp(ends, times, total) for total in totals])

    def gauges(self, edges: Floats) -> Floats:
        """[gauges, steps]: the last values in each step; NaN where the model said nothing."""
        spans = self._in_order()
        starts, ends = np.array([(span.start, span.end) for span in spans]).T
        latest = starts.searchsorted(np.append(edges[1:-1], np.inf), "right") - 1
        heard = (latest >= 0) & (ends[latest] + REPORT_SECONDS >= edges[:-1])
        return np.where(heard, np.array([span.gauges for span in spans])[latest].T, np.nan)

    def drift_times(self) -> list[float]:
        return [span.end for span in self._spans.values() if span.drift]

    def _in_order(self) -> list[_Span]:
        spans: list[_Span] = []
        for span in sorted(self._spans.values(), key=lambda span: span.start):
            spans.append(spans.pop().merged(span) if spans and span.start < spans[-1].end else span)
        return spans

    def _thin(self) -> None:
        """Spans grow as long as a share of their age, so that every time scale can be drawn."""
        newest = kept = max(self._spans)
        for second in sorted(self._spans, reverse=True)[1:]:
            if kept - second > (newest - second) / 60:
                kept = second
            else:
                self._spans[kept] = self._spans[kept].merged(self._spans.pop(second))
