"""A small table on stdout, in which every cell stays text."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from rich.table import Table

from streamids.cli.terminal import printable, stdout


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4g}" if isinstance(value, float) else printable(value)


def moment(seconds: float | None) -> str | None:
    """A time since the epoch, in UTC."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    # A pipe has no width to fit.
    width = stdout.width
    stdout.width = width if stdout.is_terminal else 10_000
    stdout.print(table)
    stdout.width = width
