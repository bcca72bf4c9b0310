"""Flows and names as the JSON lines of Zeek's logs."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from streamids.formats.records import ATTACK, BENIGN
from streamids.synthetic.connections import TCP_ENDINGS, written_at
from streamids.synthetic.names import Traffic

_CONNECTION = {
    "ts": "time",
    "uid": "sensor_id",
    "id.orig_h": "src_ip",
    "id.orig_p": "src_port",
    "id.resp_h": "dst_ip",
    "id.resp_p": "dst_port",
}


def zeek_lines(flows: pl.DataFrame, *, labelled: bool = True) -> list[bytes]:
    return _lines(flows, labelled).cast(pl.Binary).to_series().to_list()


def write_zeek(flows: pl.DataFrame, path: Path, *, labelled: bool = True) -> None:
    _lines(flows, labelled).write_csv(path, include_header=False, quote_style="never")


def mixed_lines(traffic: Traffic, *, labelled: bool = True) -> list[bytes]:
    """Flows and names in one stream, in the order in which they were written."""
    logs = [_lines(traffic.flows, labelled).hstack(traffic.flows.select(at=written_at()))]
    logs += [lines.hstack(named.select(at="time")) for _, named, lines in _name_logs(traffic)]
    return pl.concat(logs).sort("at", maintain_order=True)["line"].cast(pl.Binary).to_list()


def write_logs(pieces: Iterable[Traffic], folder: Path, *, labelled: bool = True) -> None:
    """Append to conn.log, dns.log, ssl.log and http.log."""
    for piece in pieces:
        logs = {"conn": _lines(piece.flows, labelled)} | {log: lines for log, _, lines in _name_logs(piece)}
        for log, lines in logs.items():
            with (folder / f"{log}.log").open("ab") as file:
                lines.write_csv(file, include_header=False, quote_style="never")


def _name_logs(traffic: Traffic) -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame]]:
    """Each log's name, its named flows and its lines."""
    missing = pl.col("nonexistent")
    is_text = pl.col("answer").is_null() & ~missing
    dns = {
        "proto": "protocol",
        "trans_id": pl.col("src_port") * 7919 % 65536,
        "query": "name",
        "qtype_name": pl.when(is_text).then(pl.lit("TXT")).otherwise(pl.lit("A")),
        "rcode": missing.cast(pl.Int8) * 3,
        "rcode_name": pl.when(missing).then(pl.lit("NXDOMAIN")).otherwise(pl.lit("NOERROR")),
        "answers": pl.when(pl.col("answer").is_not_null()).then(pl.concat_list("answer")),
    }
    tls = {"version": pl.lit("TLSv13"), "server_name": "name", "established": pl.lit(True)}
    http = {"trans_depth": pl.lit(1), "method": pl.lit("GET"), "host": "name", "uri": pl.lit("/")}
    logs: dict[str, tuple[str, dict[str, Any]]] = {
        "dns": ("dns", dns),
        "ssl": ("tls", tls),
        "http": ("http", http),
    }
    for log, (kind, fields) in logs.items():
        named = traffic.named.filter(kind=kind)
        yield log, named, _json(named, _CONNECTION | fields)


def _lines(flows: pl.DataFrame, labelled: bool) -> pl.DataFrame:
    tcp = pl.col("protocol") == "tcp"
    header = pl.when(tcp).then(52).otherwise(28)
    histories = {state: history for state, (history, _) in TCP_ENDINGS.items()}
    fields: dict[str, Any] = {
        **_CONNECTION,
        "proto": "protocol",
        "service": "service",
        "duration": "duration",
        "orig_bytes": (pl.col("src_bytes") - header * pl.col("src_packets") - 8 * tcp).clip(0),
        "resp_bytes": (pl.col("dst_bytes") - header * pl.col("dst_packets")).clip(0),
        "conn_state": "state",
        "local_orig": "src_local",
        "local_resp": "dst_local",
        "missed_bytes": pl.lit(0),
        "history": pl.when(tcp)
        .then(pl.col("state").replace_strict(histories, default=None))
        .otherwise(pl.when(pl.col("dst_packets") > 0).then(pl.lit("Dd")).otherwise(pl.lit("D"))),
        "orig_pkts": "src_packets",
        "orig_ip_bytes": "src_bytes",
        "resp_pkts": "dst_packets",
        "resp_ip_bytes": "dst_bytes",
        "label": pl.col("label").replace_strict(
            {BENIGN: "Benign", ATTACK: "Malicious"}, default="Background"
        ),
        "detailed-label": "attack_class",
    }

    if not labelled:
        del fields["label"], fields["detailed-label"]
    return _json(flows, fields)


def _json(rows: pl.DataFrame, fields: dict[str, Any]) -> pl.DataFrame:
    # Zeek leaves out a field that is not set.
    return rows.select(
        line=pl.struct(**fields).struct.json_encode().str.replace_all(r',"[a-z_.-]+":null', "")
    )
