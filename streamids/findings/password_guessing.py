"""Many short sessions of one size on a service that asks for a password. https://attack.mitre.org/techniques/T1110/

A flow does not show whether a login failed, but failed logins are all alike, and real sessions are not.

Weakness: logins to web pages look like browsing. A script that logs in every minute looks like guessing,
and is low only once it has done so for most of a day.
"""

from collections.abc import Iterator
from math import log2

import polars as pl

from streamids.alerts.finding import Technique
from streamids.findings.suspect import MEDIUM, Suspect, flow_count
from streamids.findings.windows import busy_windows, highest, rows_during
from streamids.findings.words import counted
from streamids.profiles.profile import Profile
from streamids.profiles.tables import HOUR, MINUTE

TECHNIQUE = Technique(id="T1110", name="Brute Force")
_FOR_PEOPLE = {21: "FTP", 22: "SSH", 23: "Telnet", 3389: "RDP", 5900: "VNC", 5985: "WinRM", 5986: "WinRM"}
# Programs open many short sessions on these in their ordinary work.
_FOR_PROGRAMS = {
    110: "POP3",
    143: "IMAP",
    389: "LDAP",
    445: "SMB",
    587: "SMTP",
    993: "IMAP",
    995: "POP3",
    1433: "SQL Server",
    3306: "MySQL",
    5432: "PostgreSQL",
}
_SERVICES = _FOR_PEOPLE | _FOR_PROGRAMS
# Attempts within an hour.
_LEAST, _LEAST_FOR_PROGRAMS = 30, 300
# Bytes sent: more than a handshake, and less than a session that does any work.
_ATTEMPT_BYTES = (300, 12_000)
_ATTEMPT_SECONDS = 2 * MINUTE
_ALIKE = 0.15
_ROUTINE_HOURS = 16


def password_guessing(profile: Profile) -> Iterator[Suspect]:
    rows = profile.connections.filter(
        pl.col("port").is_in(list(_SERVICES)),
        pl.col("failed") == 0,
        (pl.col("sent") / pl.col("flows")).is_between(*_ATTEMPT_BYTES),
        pl.col("duration") <= _ATTEMPT_SECONDS,
        pl.col("standing") != "popular",
        protocol="tcp",
    )
    size = pl.coalesce("received", "sent") / pl.col("flows")
    # Each attempt is compared with its own source's others, as tools differ.
    typical = size.median().over("client", "server", "port", pl.col("time") // HOUR)
    rows = rows.filter((size - typical).abs() <= _ALIKE * typical)
    is_inbound = pl.col("direction") == "inbound"
    # Sources on the Internet come and go, so they count together, and one partition reports them.
    inbound = profile.whole.rows("logins from outside", rows.filter(is_inbound))
    if profile.whole.partition == 0:
        yield from _attempts(inbound, ["server", "port"])
    yield from _attempts(rows.filter(~is_inbound), ["client", "server", "port"])


def _attempts(rows: pl.DataFrame, keys: list[str]) -> Iterator[Suspect]:
    if rows.is_empty():
        return
    least = pl.when(pl.col("port").is_in(list(_FOR_PEOPLE))).then(_LEAST).otherwise(_LEAST_FOR_PROGRAMS)
    windows = busy_windows(rows, keys, pl.col("flows").sum(), HOUR, _LEAST).filter(pl.col("peak") >= least)
    hours = rows.group_by(keys).agg(hours=(pl.col("time") // HOUR).n_unique(), total=pl.col("flows").sum())
    found = highest(windows, keys).with_columns(least=least).join(hours, keys)
    for each, own in zip(
        found.iter_rows(named=True), rows_during(rows, windows, found, keys, HOUR), strict=True
    ):
        sources = (
            own.group_by("client")
            .agg(pl.col("flows").sum())
            .sort("flows", "client", descending=[True, False])
        )
        host, target, name = sources["client"][0], each["server"], _SERVICES[each["port"]]
        who = host if sources.height == 1 else counted(sources.height, "source")
        is_steady = each["hours"] >= _ROUTINE_HOURS and each["peak"] < 2 * each["total"] / each["hours"]
        risk = 46 + min(4 * log2(each["peak"] / each["least"]), 16) + 8 * ("client" in keys)
        yield Suspect(
            kind="password_guessing",
            about=" ".join(["password guessing", *(str(each[key]) for key in keys)]),
            host=host,
            peer=target,
            risk=MEDIUM - 10
            if is_steady and "client" in keys and each["peak"] <= 4 * each["least"]
            else risk,
            title=f"Password guessing on {target} over {name} from {who}",
            summary=(
                f"{who} opened {counted(flow_count(own), f'short {name} session')} of like size on "
                f"{target}, "
                f"{each['peak']:,} of them within an hour."
            ),
            technique=TECHNIQUE,
            evidence={
                "attempts": flow_count(own),
                "most_in_an_hour": each["peak"],
                "sources": sources.height,
            },
            connections=own,
        )
