"""The report's figures, as SVG."""

import io
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from streamids.evaluation.traces import Timeline, Trace
from streamids.extras import needs_extra
from streamids.metrics.histogram import BINS, CENTRES
from streamids.metrics.measures import confusion_measures, ratio
from streamids.metrics.prequential import ROLLING

with needs_extra("report"):
    import matplotlib as mpl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter, StrMethodFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart; dashes do the same in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
_DASHES = ("-", (0, (5, 1.2)), (0, (4, 1.2, 1, 1.2)), (0, (1.5, 1)))
_BENIGN, _ATTACK, _GREY = "#0072B2", "#D55E00", "#8a8a8a"
_BARS = 64
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ebebeb",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "svg.hashsalt": "streamids",
}


class _Page(NamedTuple):
    inches: float
    panels: int
    keys: int
    """The most that fit side by side."""


_PAPER, _PHONE = _Page(7.2, 3, 5), _Page(2.8, 1, 2)


class Drawn(NamedTuple):
    wide: bytes
    narrow: bytes


class Figures(NamedTuple):
    rolling: Drawn
    distributions: Drawn
    curves: Drawn | None
    """None unless there are both benign and attack records."""
    window: int
    """Records in the rolling window."""


def draw(traces: Mapping[str, Trace], last_label: Timeline) -> Figures:
    # About a fortieth of the stream, so that a long one stays legible.
    buckets = max(ROLLING // last_label.bucket, 1) if last_label.records > 10 * ROLLING else 4
    buckets = max(buckets, len(last_label.counts) // 400 * 10)
    ranked = any(trace.benign.any() and trace.attack.any() for trace in traces.values())
    with mpl.rc_context(_STYLE):
        return Figures(
            _both(partial(_rolling, traces, last_label, buckets)),
            _both(partial(_distributions, traces)),
            _both(partial(_curves, traces)) if ranked else None,
            buckets * last_label.bucket,
        )


def _rolling(traces: Mapping[str, Trace], last_label: Timeline, buckets: int, page: _Page) -> Figure:
    figure = Figure((page.inches, 4.4))
    accuracy, f1, attacks = figure.subplots(3, sharex=True, height_ratios=(3, 3, 1))
    records = np.minimum(np.arange(1, len(last_label.counts) + 1) * last_label.bucket, last_label.records)

    def windows(timeline: Timeline) -> Any:
        return [np.convolve(column, np.ones(buckets))[: len(column)] for column in timeline.counts.T]

    lines = [(trace.timeline, _line(place, name)) for place, (name, trace) in enumerate(traces.items())]
    lines.append((last_label, {"label": "last-label", "color": _GREY, "linewidth": 0.7, "zorder": 1.9}))
    for timeline, line in lines:
        tn, fp, fn, tp = windows(timeline)
        measures = confusion_measures(tp, fp, tn, fn)
        accuracy.plot(records, measures["accuracy"], **line)
        f1.plot(records, np.where(tp + fn > 0, measures["f1"], np.nan), **line)
    tn, fp, fn, tp = windows(last_label)
    attacks.fill_between(records, ratio(tp + fn, tn + fp + fn + tp), color="#cfcfcf", linewidth=0)
    accuracy.set(ylabel="accuracy")
    f1.set(ylabel="F1")
    attacks.set(ylabel="attacks", ylim=(0, 1), yticks=(0, 1), xlabel="flows", xlim=(0, last_label.records))
    attacks.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    attacks.locator_params("x", nbins=2 * page.panels + 1)
    attacks.yaxis.set_major_formatter(PercentFormatter(1))
    figure.align_ylabels()
    figure.legend(handles=accuracy.lines, loc="outside upper center", ncols=page.keys)
    return figure


def _distributions(traces: Mapping[str, Trace], page: _Page) -> Figure:
    columns = min(len(traces), 2 if len(traces) == 4 else 3, page.panels)
    rows = -(-len(traces) // columns)
    figure = Figure((page.inches, 0.4 + (2.3 if len(traces) == 1 else 1.9) * rows))
    for place, (name, trace) in enumerate(traces.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        axes.set(title=name, xlabel="score", ylabel="" if place % columns else "share of the class")
        if trace.threshold.any():
            _distribution(axes, trace)
        else:
            axes.text(0.5, 0.5, "never left warm-up", ha="center", transform=axes.transAxes)
    keys = [
        Patch(color=_BENIGN, alpha=0.5, label="benign"),
        Patch(color=_ATTACK, alpha=0.5, label="attack"),
        Line2D([], [], color="black", linestyle="--", linewidth=0.9, label="threshold"),
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=page.keys)
    return figure


def _distribution(axes: Axes, trace: Trace) -> None:
    """Bars span whole bins, so that none is taller for holding more of them. The end bars take the tails."""
    low, middle, high = _quantile_bins(trace.threshold, (0.05, 0.5, 0.95))
    present = [counts for counts in (trace.benign, trace.attack) if counts.any()]
    ends = [middle, *(end for counts in present for end in _quantile_bins(counts, (0.01, 0.995)))]
    step = (max(ends) - min(ends)) // _BARS + 1
    edges = np.unique(np.arange(min(ends) - step, max(ends) + 2 * step + 1, step).clip(0, BINS - 1))
    bar = np.searchsorted(edges[1:-1], np.arange(BINS), side="right")
    scores = CENTRES[edges]
    for counts, colour in ((trace.benign, _BENIGN), (trace.attack, _ATTACK)):
        if counts.any():
            shares = np.bincount(bar, counts / counts.sum(), len(edges) - 1)
            axes.stairs(shares, scores, fill=True, color=colour, alpha=0.5)
    if low < high:
        axes.axvspan(CENTRES[low], CENTRES[high], color="black", alpha=0.07, linewidth=0, zorder=0.9)
    axes.axvline(CENTRES[middle], color="black", linestyle="--", linewidth=0.9)
    axes.set(xscale="log", xlim=scores[[0, -1]])
    if scores[-1] < 100 * scores[0]:
        axes.minorticks_off()
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1, 2, 5)) if scores[-1] > 6 * scores[0] else MaxNLocator(4)
        )
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.yaxis.set_major_formatter(lambda share, _: f"{share * 100:g}%")


def _curves(traces: Mapping[str, Trace], page: _Page) -> Figure:
    rows = 1 if page.panels > 1 else 2
    figure = Figure((page.inches, 1.5 + 2 * rows))
    roc, precision_recall = figure.subplots(rows, 2 // rows)
    for place, (name, trace) in enumerate(traces.items()):
        if not (trace.benign.any() and trace.attack.any()):
            continue
        used, line = (trace.benign + trace.attack) > 0, _line(place, name)
        false, true = (np.cumsum(counts[used][::-1]) for counts in (trace.benign, trace.attack))
        roc.plot(np.append(0, false) / false[-1], np.append(0, true) / true[-1], **line)
        precision = true / (true + false)
        recall = np.append(0, true) / true[-1]
        precision_recall.plot(recall, np.append(precision[0], precision), drawstyle="steps-pre", **line)
        tn, fp, fn, tp = trace.timeline.counts.sum(axis=0)
        given = confusion_measures(tp, fp, tn, fn)
        dot = {"color": line["color"], "edgecolors": "white", "s": 30, "zorder": 3, "clip_on": False}
        roc.scatter(given["false_positive_rate"], given["recall"], **dot)
        precision_recall.scatter(given["recall"], given["precision"], **dot)
    figure.legend(handles=list(roc.lines), loc="outside upper center", ncols=page.keys)
    roc.plot((0, 1), (0, 1), color=_GREY, linewidth=0.6, linestyle=":")
    limits = {"xlim": (-0.01, 1.01), "ylim": (-0.01, 1.01)}
    roc.set(xlabel="false-positive rate", ylabel="recall", **limits)
    precision_recall.set(xlabel="recall", ylabel="precision", **limits)
    return figure


def _quantile_bins(counts: Any, quantiles: tuple[float, ...]) -> list[int]:
    return np.searchsorted(np.cumsum(counts), np.multiply(quantiles, counts.sum())).tolist()


def _line(place: int, name: str) -> dict[str, Any]:
    return {
        "label": name,
        "color": _COLOURS[place % len(_COLOURS)],
        "linestyle": _DASHES[place % len(_DASHES)],
    }


def _both(figure: Callable[[_Page], Figure]) -> Drawn:
    return Drawn(_svg(figure(_PAPER)), _svg(figure(_PHONE)))


def _svg(figure: Figure) -> bytes:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return drawn.getvalue()
