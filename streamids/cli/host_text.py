"""A host view in the terminal."""

from collections.abc import Callable, Sequence
from typing import Any

from rich.filesize import decimal

from streamids.cli.tables import moment, print_table
from streamids.cli.terminal import printable, stdout

Message = dict[str, Any]

_BLOCKS = " ▁▂▃▄▅▆▇█"
_CELLS: dict[str, Callable[[Message], object]] = {
    "services": lambda row: " ".join(row["services"][:3]),
    "sent": lambda row: decimal(int(row["sent"])),
    "received": lambda row: decimal(int(row["received"])),
    "first (UTC)": lambda row: moment(row["first_time"]),
    "last (UTC)": lambda row: moment(row["last_time"]),
    "other hosts": lambda row: (
        row["other_hosts"] if row["other_hosts"] > 3 else " ".join(row["others"]) or None
    ),
}
_CALLS = ("services", "flows", "unanswered", "sent", "received", "first (UTC)", "last (UTC)")
_LOOKUPS = ("lookups", "nonexistent", "first (UTC)", "last (UTC)")
_LISTINGS = {
    "new": ("New since {since} UTC", ("first (UTC)", "flows", "other hosts")),
    "peers": ("Peers that it called", (*_CALLS, "other hosts")),
    "domains": ("Domains that it looked up", (*_LOOKUPS, "other hosts")),
    "callers": ("Hosts that called it", _CALLS),
    "askers": ("Hosts that looked it up", _LOOKUPS),
}


def print_host(report: Message) -> None:
    name = report["address"] + (f" at {report['site']}" if report["site"] else "")
    if report["first_time"] is None:
        _say(f"{name}: the profiles hold no traffic of it.")
    else:
        _say(f"{name}: {moment(report['first_time'])} to {moment(report['last_time'])} UTC")
        _say(
            f"{report['flows']:,} flows; sent {decimal(report['sent'])}, received "
            f"{decimal(report['received'])}"
        )
    if report["aliases"]:
        _say(f"Also seen as {', '.join(report['aliases'])}")
    if report["traffic"]["buckets"]:
        _say(
            f"Flows, {report['traffic']['seconds'] / 60:g} minutes a column: {_sparkline(report['traffic'])}"
        )
    alerts = [
        (moment(each["first_time"]), each["severity"], each["state"], each["title"], each["id"])
        for each in report["alerts"]
    ]
    _section(f"Alerts: {len(alerts):,}", ("began (UTC)", "severity", "state", "alert", "id"), alerts)
    for key, (title, columns) in _LISTINGS.items():
        if (listing := report[key])["count"]:
            rows = [
                (row["value"], *(_CELLS[each](row) if each in _CELLS else row[each] for each in columns))
                for row in listing["top"]
            ]
            shown = f"{len(rows)} of " if len(rows) < listing["count"] else ""
            heading = title.format(since=moment(report["new_since"]))
            _section(f"{heading}: {shown}{listing['count']:,}", ("", *columns), rows)
    stdout.print()


def _sparkline(traffic: Message) -> str:
    flows = {round(bucket["time"] / traffic["seconds"]): bucket["flows"] for bucket in traffic["buckets"]}
    step = max(flows.values()) / (len(_BLOCKS) - 1)
    heights = (-(-flows.get(column, 0) // step) for column in range(min(flows), max(flows) + 1))
    return "".join(_BLOCKS[min(int(height), len(_BLOCKS) - 1)] for height in heights)


def _section(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    stdout.print()
    _say(title)
    if rows:
        print_table(headings, rows)


def _say(line: str) -> None:
    stdout.print(printable(line), soft_wrap=True)
