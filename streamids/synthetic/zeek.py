"""Flows as the JSON lines of a labelled Zeek conn log."""

from pathlib import Path
from typing import Any

import polars as pl

from streamids.formats.records import ATTACK, BENIGN
from streamids.synthetic.connections import TCP_ENDINGS


def zeek_lines(flows: pl.DataFrame, *, labelled: bool = True) -> list[bytes]:
    return _lines(flows, labelled).cast(pl.Binary).to_series().to_list()


def write_zeek(flows: pl.DataFrame, path: Path, *, labelled: bool = True) -> None:
    _lines(flows, labelled).write_csv(path, include_header=False, quote_style="never")


def _lines(flows: pl.DataFrame, labelled: bool) -> pl.DataFrame:
    tcp = pl.col("protocol") == "tcp"
    header = pl.when(tcp).then(52).otherwise(28)
    histories = {state: history for state, (history, _) in TCP_ENDINGS.items()}
    fields: dict[str, Any] = {
        "ts": "time",
        "uid": "sensor_id",
        "id.orig_h": "src_ip",
        "id.orig_p": "src_port",
        "id.resp_h": "dst_ip",
        "id.resp_p": "dst_port",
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
    # Zeek leaves out a field that is not set.
    return flows.select(pl.struct(**fields).struct.json_encode().str.replace_all(r',"[a-z_.-]+":null', ""))
