"""Much data sent to an outside peer, whole or in pieces. https://attack.mitre.org/techniques/T1030/

Size only makes an upload worth judging. The peer, and whether it was cut up, set the risk.

Weakness: an upload to a popular storage service stays low, and so does one that recurs daily as a backup
does.
"""

from collections.abc import Iterator
from math import log2

import polars as pl
from rich.filesize import decimal

from streamids.alerts.finding import Technique
from streamids.findings.peers import RARE, STANDING, peer_points, peer_remark, rows_of
from streamids.findings.suspect import DRAWN, MEDIUM, Suspect, conversation
from streamids.findings.words import counted, lasting
from streamids.profiles.profile import Profile
from streamids.profiles.tables import DAY, HOUR

_IN_PIECES = Technique(id="T1030", name="Data Transfer Size Limits")
_WHOLE = Technique(id="T1048", name="Exfiltration Over Alternative Protocol")
# Bytes, over the profile's seven days.
_LEAST_WHOLE, _LEAST_IN_PIECES = 100e6, 20e6
_PIECE_BYTES = 20_000
_LEAST_PIECES = 15
# An upload sends this many times what it gets back. A call or a remote desktop is more balanced.
_LOPSIDED = 4
_ROUTINE_DAYS = 3
# People send large files to obscure services more often than programs poll them.
_PEER_WEIGHT = 0.6
_KEYS = ["client", "peer"]


def uploads(profile: Profile) -> Iterator[Suspect]:
    sent, flows, time = pl.col("sent"), pl.col("flows"), pl.col("time")
    rows = profile.outbound.filter(
        sent >= _PIECE_BYTES * flows,
        sent >= _LOPSIDED * pl.col("received").fill_null(0),
        pl.col("peer_hosts") <= RARE,
    ).collect()
    days = rows.group_by(*_KEYS, time // DAY).agg(sent.sum(), hours=(time // HOUR).n_unique())
    days = days.group_by(_KEYS).agg(pl.col("hours").max(), days=(sent * 4 >= sent.max()).sum())
    in_pieces = (flows >= _LEAST_PIECES) & (pl.col("largest") * 4 <= sent)
    found = (
        rows.group_by(_KEYS)
        .agg(
            STANDING,
            pl.col("sent", "flows").sum(),
            pl.col("peer_hosts").max(),
            largest=(sent / flows).max(),
            span=pl.col("end").max() - time.min(),
        )
        .join(days, _KEYS)
        .with_columns(in_pieces=in_pieces)
        .filter(sent >= pl.when("in_pieces").then(_LEAST_IN_PIECES).otherwise(_LEAST_WHOLE))
    )
    for each, own in zip(found.iter_rows(named=True), rows_of(rows, found, _KEYS), strict=True):
        host, peer, hosts, total = each["client"], each["peer"], each["peer_hosts"], each["sent"]
        # A backup is also cut up, but goes as fast as it can.
        trickles = each["in_pieces"] and each["hours"] >= 3
        size = min(2 * log2(total / _LEAST_WHOLE), 5)
        risk = 36 + 12 * trickles + size + _PEER_WEIGHT * peer_points(each["standing"], hosts)
        is_routine = each["days"] >= _ROUTINE_DAYS and not trickles
        routine = f", on {each['days']} days alike" * is_routine
        yield Suspect(
            kind="upload",
            about=conversation(host, peer),
            host=host,
            peer=peer,
            risk=min(risk, MEDIUM - 10) if is_routine else risk,
            title=f"Upload {'in pieces ' * each['in_pieces']}from {host} to {peer}",
            summary=(
                f"{host} sent {decimal(int(total))} to {peer} in {counted(each['flows'], 'connection')} over "
                f"{lasting(each['span'])}{routine}; {peer_remark(each['standing'], hosts)}."
            ),
            technique=_IN_PIECES if each["in_pieces"] else _WHOLE,
            evidence={
                "bytes_sent": total,
                "pieces": each["flows"],
                "days": each["days"],
                "peer_hosts": hosts,
            },
            connections=own,
            series={"sizes": own.sort("time").select(sent / flows).to_series().tail(DRAWN).to_list()},
        )
