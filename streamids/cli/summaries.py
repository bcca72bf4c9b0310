"""The end of a run, for a person or for a program."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import click
import orjson
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from streamids.cli.tables import moment, print_table
from streamids.cli.terminal import note, printable, stdout

SEVERITY_STYLES = {"critical": "bold white on red", "high": "bold red", "medium": "yellow", "low": "dim"}

_INDENT = 10
_BUSIEST_SHOWN = 5
_WARM_UP_HEADINGS = {"conversation": "taken as normal in warm-up", "source": "busiest sources in warm-up"}

_QUALITY = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "mean_window_f1": "mean window F1",
    "false_positive_rate": "false-positive rate",
    "kappa": "kappa",
    "roc_auc": "ROC-AUC",
}


def print_json(summary: dict[str, Any]) -> None:
    click.echo(orjson.dumps(summary))


def print_counts(*summaries: dict[str, Any]) -> None:
    """Of one or more detectors on the same records."""
    read = "{records:,} records: {verdicts:,} verdicts, {skipped:,} skipped, {rejected:,} rejected"
    judged = "{detector}: {warming_up:,} in warm-up, {anomalies:,} anomalous, {alerts:,} alerts"
    stdout.print(read.format_map(summaries[0]), *map(judged.format_map, summaries), sep="\n", soft_wrap=True)


def print_summary(summary: dict[str, Any]) -> None:
    print_counts(summary)
    if summary["accuracy"] is not None:
        stdout.print()
        print_table(list(_QUALITY.values()), [[summary[name] for name in _QUALITY]])


def print_warm_up(*alerting: dict[str, Any]) -> None:
    """The conversations and sources that the streams with these `alerting` statuses most took as normal."""
    for what, heading in _WARM_UP_HEADINGS.items():
        flows, unanswered = Counter[str](), Counter[str]()
        for status in alerting:
            for each in (status.get("warm_up_digest") or {}).get(f"{what}s", ()):
                flows[each[what]] += each["flows"]
                unanswered[each[what]] += each["unanswered"]
        if rows := [(name, count, unanswered[name]) for name, count in flows.most_common(_BUSIEST_SHOWN)]:
            print_table((heading, "flows", "unanswered"), rows)
            stdout.print()


def note_unfinished_warm_up(summary: dict[str, Any]) -> None:
    """A run that never left warm-up has checked nothing, which must not read as all clear."""
    for layout, model in summary["models"].items():
        if model["warm_up"] < 1:
            remedy = "labelled records" if model.get("needs_labels") else "more traffic, or --baseline FILE"
            note(
                f"Warm-up reached {model['warm_up']:.0%}, so the {layout} records were not checked "
                f"by the model: {summary['detector']} needs {remedy}."
            )


def alert_list(alerts: Iterable[dict[str, Any]], most: int, explained: bool = False) -> Group:
    """The most severe first."""
    standing = (alert for alert in alerts if not alert["ended"])
    ordered = sorted(standing, key=lambda alert: (-alert["risk"], alert["first_time"] or 0))
    lines: list[RenderableType] = []
    for alert in ordered[:most]:
        severity, since = alert["severity"], moment(alert["first_time"])
        lines.append(
            Text.assemble(
                (severity, SEVERITY_STYLES[severity]),
                " " * (_INDENT - len(severity)),
                (printable(alert["title"]), "bold" if explained else ""),
                (printable(f" at {alert['site']}") if alert["site"] else ""),
                (f"  {alert['flows']:,} flow{'s' * (alert['flows'] > 1)}" if alert["flows"] else " ", "dim"),
                (f" from {since} UTC" if since and explained else "", "dim"),
            )
        )
        if explained:
            text = Text(printable(alert["summary"]))
            if technique := alert["technique"]:
                text.append(f" ATT&CK {technique['id']}, {technique['name']}.", "dim")
            lines.append(Padding(text, (0, 0, 0, _INDENT), expand=False))
    if len(ordered) > most:
        lines.append(Text(f"{'':{_INDENT}}and {len(ordered) - most:,} more", "dim"))
    return Group(*lines)
