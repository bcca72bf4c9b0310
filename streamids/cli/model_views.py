"""`streamids model show`, as tables or as JSON."""

from typing import Any

import click

from streamids.cli.summaries import print_warm_up
from streamids.cli.tables import moment, print_table
from streamids.worker.control.overview import Overview

_LABEL_COUNTS = ("taught", "repeated", "superseded", "waiting", "expired", "unknown", "invalid")


def model_state(model: dict[str, Any]) -> str:
    states = [name.replace("_", " ") for name in ("frozen", "drift", "needs_labels") if model.get(name)]
    warming = [f"warm-up {model['warm_up']:.0%}"] if model["warm_up"] < 1 else []
    return ", ".join(warming + states) or "learning"


def overview_json(overview: Overview) -> dict[str, Any]:
    partitions = [
        {
            "topic": source.topic,
            "partition": source.number,
            **status,
            "history": [
                {"snapshot": each.serial, "time": each.time, "offset": each.offset, "bytes": each.size}
                for each in overview.history[source]
            ],
        }
        for source, status in overview.partitions.items()
    ]
    return {"partitions": partitions, "labels": overview.labels}


def print_models(overview: Overview) -> None:
    print_warm_up(*(status["alerting"] for status in overview.partitions.values()))
    print_table(
        ("partition", "detector", "layout", "state", "verdicts", "rejected", "snapshots", "as of (UTC)"),
        [
            (
                f"{source.topic}:{source.number}",
                status["detector"],
                layout,
                model_state(model | {"frozen": status["frozen"]}),
                status["verdicts"],
                status["rejected"],
                len(overview.history[source]),
                moment(status["time"]),
            )
            for source, status in overview.partitions.items()
            for layout, model in (status["models"] or {None: {"warm_up": 0}}).items()
        ],
    )
    if counts := [f"{overview.labels[name]:,} {name}" for name in _LABEL_COUNTS if overview.labels.get(name)]:
        click.echo(f"\nLabels: {', '.join(counts)}.")


def print_history(overview: Overview) -> None:
    print_table(
        ("partition", "snapshot", "taken (UTC)", "verdicts", "frozen", "bytes"),
        [
            (
                f"{source.topic}:{source.number}",
                str(each.serial),
                moment(each.time),
                each.notes["status"]["verdicts"],
                each.notes["status"]["frozen"],
                each.size,
            )
            for source in overview.partitions
            for each in overview.history[source]
            if each.notes["status"]["models"]
        ],
    )
