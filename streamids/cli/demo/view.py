"""The live view: progress, rolling metrics and the most severe alerts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from streamids.cli.summaries import alert_list
from streamids.cli.tables import cell
from streamids.cli.terminal import note, stderr
from streamids.web.picture import Picture

_ROLLING = {"alert_rate": "alert rate", "score_p99": "score p99", "accuracy": "accuracy", "f1": "F1"}
_ALERTS_SHOWN = 6


class View:
    def __init__(self, picture: Picture) -> None:
        self.progress: tuple[int, int | None] = 0, None
        self._picture = picture
        self._live = Live(console=stderr, transient=True, auto_refresh=False, redirect_stdout=False)
        self._announced: set[str] = set()
        self._next_drawing = 0.0

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._live:
            yield

    def advance(self, done: int, total: int | None) -> None:
        self.progress = done, total

    def draw(self) -> None:
        if time.monotonic() < self._next_drawing:
            return
        self._next_drawing = time.monotonic() + 0.25
        with self._picture.lock:
            if stderr.is_terminal:
                self._live.update(self._frame(), refresh=True)
                return
            for alert in self._picture.queue.listing()["alerts"]:
                if alert["severity"] != "low" and alert["id"] not in self._announced:
                    self._announced.add(alert["id"])
                    note(f"{alert['severity']}: {alert['title']}")

    def _frame(self) -> RenderableType:
        done, total = self.progress
        figures = Table(box=None, pad_edge=False)
        for heading in ("verdicts", "warm-up", "threshold", *_ROLLING.values()):
            figures.add_column(heading)
        for metrics in self._picture.health.models():
            values = (
                metrics["cumulative"]["records"],
                f"{metrics['model']['warm_up']:.0%}",
                metrics["threshold"],
            )
            figures.add_row(*map(cell, (*values, *(metrics["rolling"][name] for name in _ROLLING))))
        if not figures.rows:
            return Text(
                "Starting the worker. On a first run it compiles the model, which takes a little while."
            )
        alerts = [
            self._picture.queue.alert(brief["id"])
            for brief in self._picture.queue.listing()["alerts"][:_ALERTS_SHOWN]
        ]
        shown = filter(None, alerts)
        return Group(
            ProgressBar(total, done, width=60), "", "", figures, "", alert_list(shown, _ALERTS_SHOWN)
        )
