"""Small charts as inline SVG, for the triage page and for reports.

They fill their container's width with text of a fixed size, take its `color`, and need no style sheet.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from xml.etree import ElementTree

Format = Callable[[float], str]

_HEIGHT, _TOP, _BOTTOM = 150, 8, 128
_LEFT_PERCENT = 12
_FEWEST_BARS = 12


def amount(value: float) -> str:
    """
    >>> amount(0.25), amount(1500), amount(2e9)
    ('0.25', '1.5k', '2G')
    """
    value = float(f"{value:.3g}")
    power = min(int(math.log10(max(abs(value), 1))) // 3, 4)
    return f"{value / 1000**power:g}{('', 'k', 'M', 'G', 'T')[power]}"


class Plot:
    """Axes for the given values, on which marks are then drawn. NaN is a gap."""

    def __init__(
        self, title: str, span: tuple[float, float], values: Iterable[float], unit: Format, log: bool = False
    ) -> None:
        known = [value for value in values if math.isfinite(value) and value > 0] or [1]
        self._start, self._end, self._log = *span, log
        if log:
            self._low = math.floor(math.log10(min(known)))
            self._high: float = max(math.ceil(math.log10(max(known))), self._low + 1)
            step = math.ceil((self._high - self._low) / 4)
            ticks = [10.0**power for power in range(self._low, int(self._high) + 1, step)]
        else:
            self._low, self._high = 0, _round_up(max(known))
            ticks = [0, self._high / 2, self._high]
        frame = {"xmlns": "http://www.w3.org/2000/svg", "width": "100%", "height": str(_HEIGHT)}
        look = {"fill": "currentColor", "font-size": "11", "overflow": "visible"}
        self._svg = ElementTree.Element("svg", frame | look | {"role": "img", "aria-label": title})
        for tick in ticks:
            y = self._y(tick)
            self._add("line", x1=f"{_LEFT_PERCENT}%", x2="100%", y1=y, y2=y, stroke="gray", opacity=0.25)
            self._add("text", x=f"{_LEFT_PERCENT}%", dx=-5, y=y + 4, text_anchor="end").text = unit(tick)

    def label_x(self, name: Format) -> None:
        for share, anchor in ((0, "start"), (0.5, "middle"), (1, "end")):
            at = self._start + share * (self._end - self._start)
            self._add("text", x=self._x(at), y=_HEIGHT - 5, text_anchor=anchor).text = name(at)

    def label_times(self) -> None:
        span = self._end - self._start
        form = "%m-%d %H:%M" if span > 86_400 else "%H:%M" if span > 600 else "%H:%M:%S"
        self.label_x(lambda time: datetime.fromtimestamp(time, UTC).strftime(form))

    def bar(self, start: float, end: float, value: float, tip: str) -> None:
        top = min(self._y(value), _BOTTOM - 1)
        width = f"{max(0.85 * self._share(end - start), 0.3):.2f}%"
        bar = self._add("rect", class_="mark", x=self._x(start), width=width, y=top, height=_BOTTOM - top)
        ElementTree.SubElement(bar, "title").text = tip

    def dot(self, x: float, value: float, kind: str = "") -> None:
        self._add("circle", class_=f"mark {kind}", cx=self._x(x), cy=self._y(value), r=2.2)

    def shade(self, start: float, end: float, kind: str) -> None:
        box = {"x": self._x(start), "width": f"{self._share(end - start):.2f}%", "height": _BOTTOM - _TOP}
        self._add("rect", class_=f"mark {kind}", y=_TOP, opacity=0.2, **box)

    def line(self, xs: Sequence[float], values: Sequence[float], kind: str) -> None:
        # A path cannot be given in percentages, so it is stretched.
        box = {"viewBox": f"0 0 100 {_HEIGHT}", "preserveAspectRatio": "none", "overflow": "visible"}
        stretched = self._add("svg", width="100%", height=_HEIGHT, **box)
        pen = {"fill": "none", "stroke": "currentColor", "stroke-width": "1.8", "stroke-linejoin": "round"}
        pen |= {"class": f"mark {kind}", "vector-effect": "non-scaling-stroke"}
        for known, run in groupby(zip(xs, values, strict=True), lambda point: math.isfinite(point[1])):
            points = list(run) if known else []
            if len(points) == 1:
                self.dot(*points[0], kind)
            elif points:
                trace = " ".join(f"{self._x(x)[:-1]},{self._y(value)}" for x, value in points)
                ElementTree.SubElement(stretched, "polyline", pen, points=trace)

    def svg(self) -> str:
        return ElementTree.tostring(self._svg, encoding="unicode")

    def _add(self, tag: str, **attributes: object) -> ElementTree.Element:
        named = {name.rstrip("_").replace("_", "-"): str(value) for name, value in attributes.items()}
        return ElementTree.SubElement(self._svg, tag, named)

    def _share(self, length: float) -> float:
        return (100 - _LEFT_PERCENT) * length / (self._end - self._start or 1)

    def _x(self, x: float) -> str:
        return f"{_LEFT_PERCENT + self._share(x - self._start):.2f}%"

    def _y(self, value: float) -> float:
        height = (math.log10(value) if self._log else value) if value > 0 else self._low
        return round(_BOTTOM - (_BOTTOM - _TOP) * (height - self._low) / (self._high - self._low), 1)


def bars_over_time(title: str, values: Mapping[float, float], seconds: float, unit: Format = amount) -> str:
    """`values` is keyed by the start of each period."""
    first, last = min(values), max(values) + seconds
    margin = max(_FEWEST_BARS * seconds - (last - first), 0) / 2
    plot = Plot(title, (first - margin, last + margin), values.values(), unit)
    plot.label_times()
    for time, value in values.items():
        if value:
            tip = f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}: {unit(value)}"
            plot.bar(time, time + seconds, value, tip)
    return plot.svg()


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * factor for factor in (1, 2, 4, 6, 8, 10) if unit * factor >= value * 0.999999)
