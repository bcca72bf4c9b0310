"""Each topic's messages as lines of a table. Widths are fixed, so that lines can follow one another."""

import base64
from collections.abc import Callable
from typing import Any, NamedTuple

import click
import orjson

from streamids.alerts.shapes import native
from streamids.cli.model_views import model_state
from streamids.cli.tables import cell, moment
from streamids.cli.terminal import printable
from streamids.errors import StreamidsError
from streamids.kafka import topics

_SHOWN_BYTES = 200
_COLOURS = {"critical": "bright_red", "high": "red", "medium": "yellow", "anomaly": "red", "attack": "red"}
# What a message of another shape raises.
_MISFITS = (StreamidsError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, OSError)


class Column(NamedTuple):
    heading: str
    width: int
    read: Callable[[Any], object]


def _at(*path: str) -> Callable[[Any], Any]:
    def read(message: Any) -> Any:
        for name in path:
            message = message.get(name) if message else None
        return message

    return read


def _field(name: str, width: int = 0, within: str | None = None, heading: str | None = None) -> Column:
    heading = heading or name
    return Column(heading, max(width, len(heading)), _at(within, name) if within else _at(name))


def _verdict(message: Any) -> str:
    return "warming up" if message["warming_up"] else "anomaly" if message["anomaly"] else "normal"


def _alert_summary(alert: Any) -> str:
    return (f"[{alert['site']}] " if alert["site"] else "") + alert["summary"]


def _endpoints(request: Any) -> str | None:
    flow = request["flow"]
    ends = [
        ":".join(str(flow[end + part]) for part in ("_ip", "_port") if flow.get(end + part))
        for end in ("src", "dst")
    ]
    return " ".join(filter(None, [" > ".join(ends) if any(ends) else None, flow.get("protocol")])) or None


def _beginning(reject: Any) -> str | None:
    return reject["bytes"] and base64.b64decode(reject["bytes"][:80]).decode(errors="backslashreplace")


_SCORED = [
    _field("id", 30),
    _field("score", 9),
    _field("threshold", 9),
    Column("verdict", 10, _verdict),
]
VIEWS = {
    topics.ALERTS: [
        Column("last flow (UTC)", 19, lambda alert: moment(alert["last_time"])),
        _field("severity"),
        _field("status"),
        _field("flows", 7),
        _field("id", 22),
        Column("summary", 0, _alert_summary),
    ],
    topics.VERDICTS: [
        *_SCORED,
        _field("attack_class", heading="likely class"),
        _field("sensor_id", heading="sensor id"),
    ],
    topics.LABEL_REQUESTS: [*_SCORED, Column("flow", 0, _endpoints)],
    topics.METRICS: [
        Column("partition", 22, lambda metrics: f"{metrics['topic']}:{metrics['partition']}"),
        _field("verdicts", 11),
        _field("rejected"),
        _field("alert_rate", 8, "rolling", "flagged"),
        _field("threshold", 9),
        _field("labels", 9, "cumulative"),
        *(_field(name, 8, "cumulative") for name in ("accuracy", "f1")),
        Column("model", 0, lambda metrics: model_state(metrics["model"])),
    ],
    topics.REJECTS: [
        Column("position", 30, lambda reject: f"{reject['topic']}:{reject['partition']}:{reject['offset']}"),
        _field("cause", 60),
        Column("begins", 0, _beginning),
    ],
    topics.LABELS: [
        _field("id", 30),
        _field("label", 6),
        _field("attack_class", 12, heading="class"),
        _field("by", 12),
        _field("time"),
    ],
}


def heading_line(name: str) -> str | None:
    if name not in VIEWS:
        return None
    return click.style("  ".join(column.heading.ljust(column.width) for column in VIEWS[name]), bold=True)


def table_line(name: str, value: bytes | None) -> str:
    """A message that does not fit its topic's table is shown as it is."""
    try:
        message = orjson.loads(value or b"")
        message = native(message) if name == topics.ALERTS else message
        return "  ".join([_padded(cell(column.read(message)), column.width) for column in VIEWS[name]])
    except _MISFITS:
        if value is None:
            return "(null)"
        shown = value[: None if name == topics.FLOWS or name not in topics.PLANS else _SHOWN_BYTES]
        return printable(shown.decode(errors="backslashreplace"))


def _padded(text: str, width: int) -> str:
    padded = text.ljust(width)
    return click.style(padded, _COLOURS[text]) if text in _COLOURS else padded
