"""A connection to the outside that stays open for hours, as a reverse shell or a tunnel does.
https://attack.mitre.org/techniques/T1572/

Weakness: push channels and VPNs do the same. One that was already open when the sensor started has no
name to judge it by, so it stays low.
"""

from collections.abc import Iterator
from math import log2

import polars as pl
from rich.filesize import decimal

from streamids.alerts.finding import Technique
from streamids.findings.peers import CONVERSATION, RARE, STANDING, is_named, peer_points, peer_remark, rows_of
from streamids.findings.suspect import MEDIUM, Suspect, conversation, service
from streamids.findings.words import lasting
from streamids.profiles.profile import Profile
from streamids.profiles.tables import HOUR

TECHNIQUE = Technique(id="T1572", name="Protocol Tunneling")
_LONG = 3 * HOUR
_WEB_PORTS = (80, 443)
# Bytes an hour. A push channel's keep-alives come to about a thousand.
_IN_USE = 20_000


def long_connections(profile: Profile) -> Iterator[Suspect]:
    rows = profile.outbound.filter(
        pl.col("duration") >= _LONG,
        pl.col("failed") == 0,
        pl.col("peer_hosts") <= RARE,
        pl.col("standing") != "popular",
        # A sensor joins pings or time checks that come often enough into one flow.
        (pl.col("protocol") == "tcp") | (pl.col("sent") >= _IN_USE * pl.col("duration") / HOUR),
    ).collect()
    found = rows.group_by(CONVERSATION).agg(
        STANDING,
        pl.col("duration", "peer_hosts").max(),
        pl.col("sent", "received").sum(),
        start_seen=pl.col("opens").fill_null(True).any(),
    )
    for each, own in zip(found.iter_rows(named=True), rows_of(rows, found, CONVERSATION), strict=True):
        host, peer, hosts, hours = each["client"], each["peer"], each["peer_hosts"], each["duration"] / HOUR
        standing = each["standing"] if each["start_seen"] or each["standing"] != "unresolved" else "unknown"
        # Browsers hold web connections open all day, and use them.
        unusual = 14 * (each["port"] not in _WEB_PORTS) + 6 * (each["sent"] >= _IN_USE * hours)
        risk = 22 + min(4 * log2(hours / 3), 9) + unusual + peer_points(standing, hosts)
        if not each["start_seen"] and not is_named(standing):
            risk = min(risk, MEDIUM - 1)
        yield Suspect(
            kind="long_connection",
            about=conversation(host, peer),
            host=host,
            peer=peer,
            risk=risk,
            title=f"Long connection from {host} to {peer}",
            summary=(
                f"{host} kept a connection to {peer} on {service(each['protocol'], each['port'])} open for "
                f"{lasting(each['duration'])}, sending {decimal(int(each['sent']))} and receiving "
                f"{decimal(int(each['received']))}; {peer_remark(standing, hosts)}."
            ),
            technique=TECHNIQUE,
            evidence={"hours_open": hours, "connections": own.height, "peer_hosts": hosts},
            connections=own,
        )
