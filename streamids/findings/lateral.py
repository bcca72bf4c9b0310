"""A host that reaches many others inside over SMB, RDP, SSH or WinRM, and gets in.
https://attack.mitre.org/techniques/T1021/

New peers alone say little where desktops share files with each other. What counts is how many it reaches
within an hour, or sends data to, beside what the site's other hosts do on that service.

Weakness: a move to one or two hosts goes unseen. A management server's round is medium until it has recurred.
"""

from collections.abc import Iterator
from math import log2

import polars as pl

from streamids.alerts.finding import Technique
from streamids.findings.suspect import MEDIUM, Suspect
from streamids.findings.windows import busy_windows, highest, rows_during
from streamids.findings.words import counted
from streamids.profiles.census import WholeSite
from streamids.profiles.profile import Profile
from streamids.profiles.retention import REMOTE_ACCESS
from streamids.profiles.tables import HOUR

_TECHNIQUES = {
    "RDP": Technique(id="T1021.001", name="Remote Services: Remote Desktop Protocol"),
    "SMB": Technique(id="T1021.002", name="Remote Services: SMB/Windows Admin Shares"),
    "SSH": Technique(id="T1021.004", name="Remote Services: SSH"),
    "WinRM": Technique(id="T1021.006", name="Remote Services: Windows Remote Management"),
}
_LEAST_TARGETS = 5
# Bytes sent: more than a handshake, and enough for a program.
_SESSION, _PAYLOAD = 1000, 20_000
# So many hosts must use a service before they show what is usual on it.
_ENOUGH_HOSTS = 4
_HABIT_HOURS = _ROUTINE_DAYS = 3
_KEYS = ["client", "service"]


def lateral_movement(profile: Profile) -> Iterator[Suspect]:
    each_sent = pl.col("sent") / pl.col("flows")
    sessions = profile.connections.filter(
        pl.col("port").is_in(list(REMOTE_ACCESS)),
        pl.col("failed") < pl.col("flows"),
        each_sent >= _SESSION,
        direction="internal",
        protocol="tcp",
    ).with_columns(service=pl.col("port").replace_strict(REMOTE_ACCESS, return_dtype=pl.String))
    pushes = sessions.filter(each_sent >= _PAYLOAD, pl.col("sent") > pl.col("received").fill_null(0))
    # An administrator goes back to the same servers all day, and so do colleagues.
    returns = (pl.col("time") // HOUR).n_unique().over("client", "server", "service") >= _HABIT_HOURS
    shared = profile.whole.hosts("remote access", sessions, "server", "service").filter(pl.col("hosts") > 1)
    fresh = pl.concat(
        [sessions.filter(~returns), sessions.filter(returns).join(shared, ["server", "service"], "anti")]
    )
    yield from _fanning_out(profile.whole, sessions, fresh, "opened sessions on")
    yield from _fanning_out(profile.whole, pushes, pushes, "sent data to")


def _fanning_out(whole: WholeSite, every: pl.DataFrame, rows: pl.DataFrame, did: str) -> Iterator[Suspect]:
    if every.is_empty():
        return
    targets = pl.col("server").n_unique()
    hourly = every.group_by(*_KEYS, pl.col("time") // HOUR).agg(peak=targets)
    typical = pl.when(pl.len() >= _ENOUGH_HOSTS).then(pl.col("peak").quantile(0.75, "lower")).otherwise(1)
    peaks = whole.rows(did, hourly.group_by(_KEYS).agg(pl.col("peak").max()))
    usual = peaks.group_by("service").agg(usual=typical)
    usual = usual.with_columns(bar=pl.max_horizontal(_LEAST_TARGETS, 2 * pl.col("usual")))
    windows = busy_windows(rows, _KEYS, targets, HOUR, _LEAST_TARGETS).join(usual, "service")
    windows = windows.filter(pl.col("peak") >= pl.col("bar"))
    found = highest(windows, _KEYS)
    for each, own in zip(
        found.iter_rows(named=True), rows_during(rows, windows, found, _KEYS, HOUR), strict=True
    ):
        host, name, is_routine = each["client"], each["service"], each["days"] >= _ROUTINE_DAYS
        routine = f", as it did on {each['days'] - 1} other days" * is_routine
        yield Suspect(
            kind="lateral_movement",
            about=f"{host} lateral movement",
            host=host,
            peer=None,
            risk=MEDIUM - 10 if is_routine else 52 + min(8 * log2(each["peak"] / each["bar"]), 20),
            title=f"Lateral movement from {host} over {name}",
            summary=(
                f"{host} {did} {counted(each['peak'], 'inside host')} over {name} within an hour{routine}; "
                f"for most hosts the most is {each['usual']:.0f}."
            ),
            technique=_TECHNIQUES[name],
            evidence={"hosts_in_an_hour": each["peak"], "usual_most": each["usual"], "days": each["days"]},
            connections=own,
        )
