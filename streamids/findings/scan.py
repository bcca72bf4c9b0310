"""An inside host that tries many addresses or ports in vain. https://attack.mitre.org/techniques/T1046/

Weakness: a vulnerability scanner does the same, and needs an allow rule. So does a file-sharing client,
outside.
"""

from collections.abc import Iterator
from math import log2

import polars as pl

from streamids.alerts.finding import Technique
from streamids.findings.suspect import Suspect
from streamids.findings.windows import busy_windows, highest, rows_during
from streamids.findings.words import counted
from streamids.profiles.profile import Profile
from streamids.profiles.tables import DAY, HOUR, hash_of

TECHNIQUE = Technique(id="T1046", name="Network Service Discovery")
# Distinct pairs of address and port, by direction and by window. Dead addresses outside are everyday.
_LEAST = {("internal", HOUR): 20, ("internal", DAY): 60, ("outbound", HOUR): 100}
# Bytes in a handshake and a goodbye, which is all that an open port gets from a scanner.
_HANDSHAKE = 300
_SYSTEM_PORTS = 1024
_LEAST_SHARE = 0.25


def scans(profile: Profile) -> Iterator[Suspect]:
    is_tcp, failed = pl.col("protocol") == "tcp", pl.col("failed") == pl.col("flows")
    empty = is_tcp & pl.col("opens") & pl.col("sent").is_between(1, _HANDSHAKE * pl.col("flows"))
    in_vain = failed | (empty & (pl.col("direction") == "internal") & (pl.col("duration") < 5))
    probes = profile.connections.filter(
        in_vain,
        # A UDP reply that comes late is logged as a call to the client's own port.
        is_tcp | (pl.col("port") < _SYSTEM_PORTS),
        # A host whose link is down fails to reach names that it knows.
        (pl.col("direction") == "internal") | pl.col("standing").is_in(["unresolved", "unknown"]),
    )
    # A server that goes round all desks finds a few switched off. Outside, browsing shares the port.
    keys = [pl.col("client"), pl.col("port"), pl.col("time") // HOUR]
    internal = profile.connections.lazy().filter(direction="internal").group_by(keys)
    shares = internal.agg(share=in_vain.fill_null(False).mean()).filter(pl.col("share") >= _LEAST_SHARE)
    by_direction = {
        "internal": probes.filter(direction="internal").join(
            shares.collect(), left_on=keys, right_on=["client", "port", "time"], how="semi"
        ),
        "outbound": probes.filter(direction="outbound"),
    }
    for (direction, width), least in _LEAST.items():
        rows = by_direction[direction]
        windows = busy_windows(rows, ["client"], hash_of("server", "port").n_unique(), width, least)
        found = highest(windows, ["client"])
        during = rows_during(rows, windows, found, ["client"], width)
        for each, own in zip(found.iter_rows(named=True), during, strict=True):
            yield _suspect(each["client"], own, each["peak"], least, width, direction)


def _suspect(host: str, rows: pl.DataFrame, peak: int, least: int, width: int, direction: str) -> Suspect:
    targets, ports = rows["server"].n_unique(), rows["port"].n_unique()
    where = "inside" if direction == "internal" else "outside"
    return Suspect(
        kind="scan",
        about=f"{host} scan {where}",
        host=host,
        peer=rows["server"][0] if targets == 1 else None,
        risk=48 + min(5 * log2(peak / least), 26),
        title=f"Scan from {host}",
        summary=(
            f"{host} probed {counted(targets, f'{where} host')} on {counted(ports, 'port')}, trying "
            f"{peak:,} pairs of "
            f"address and port within {'an hour' if width == HOUR else 'a day'}."
        ),
        technique=TECHNIQUE,
        evidence={"hosts": targets, "ports": ports, "most_in_window": peak, "window_hours": width / HOUR},
        connections=rows,
    )
