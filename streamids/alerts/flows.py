"""The columns that alerts are made from, whatever the layout."""

import polars as pl

from streamids.formats.records import FLOW_COLUMNS, RECORD_COLUMNS

PORTED_PROTOCOLS = ("tcp", "udp", "sctp")
MAX_TEXT = 120

_NO_ANSWER = ("S0", "REJ", "RSTOS0", "SH")
_SYN, _ACK = 0x02, 0x10
_PROBE_PACKETS = 3
_OPTIONAL = FLOW_COLUMNS | {"direction": pl.String(), "likely_class": pl.String(), "sensor_id": pl.String()}


def alert_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Every flow column, null where the layout lacks it, and `channel` and `unanswered`.

    `channel` is `tcp/443` or `icmp`; for a table without addresses, the record's categories.
    """
    schema = frame.schema
    addressed = schema.get("src_ip") == schema.get("dst_ip") == pl.String
    categories = [
        name
        for name, kind in schema.items()
        if kind == pl.String and name not in (*RECORD_COLUMNS, "likely_class", "direction")
    ]
    channel = _CHANNEL if addressed else _joined(categories[:3])
    # A table may hold anything under a flow column's name.
    usable = set(schema) - (set() if addressed else {"src_ip", "dst_ip", "direction"})
    present = [
        pl.col(name).cast(kind, strict=False) if name in usable else pl.lit(None, kind).alias(name)
        for name, kind in _OPTIONAL.items()
        if name not in usable or schema[name] != kind
    ]
    return (
        frame.lazy()
        .with_columns(present)
        .select(
            *_OPTIONAL,
            "offset",
            "score",
            "threshold",
            channel=channel.str.slice(0, MAX_TEXT),
            unanswered=_UNANSWERED if addressed else pl.lit(False),
        )
        .collect(engine="in-memory")
    )


def _joined(columns: list[str]) -> pl.Expr:
    if not columns:
        return pl.lit(None, pl.String)
    return pl.concat_str(columns, separator=" ", ignore_nulls=True)


# ICMP keeps its type and code in the port columns, and those are no service.
_CHANNEL = pl.concat_str(
    "protocol",
    pl.when(pl.col("protocol").is_in(PORTED_PROTOCOLS).fill_null(True)).then("dst_port"),
    separator="/",
    ignore_nulls=True,
).replace("", None)

# A one-way record (NetFlow, VPC logs) shows no reply, so its flags or its size have to tell.
_ONE_WAY = (
    pl.when((pl.col("protocol") == "tcp") & (pl.col("tcp_flags") > 0))
    .then((pl.col("tcp_flags") & (_SYN | _ACK)) == _SYN)
    .otherwise((pl.col("direction") == "inbound") & (pl.col("src_packets") <= _PROBE_PACKETS))
)
_UNANSWERED = pl.col("state").is_in(_NO_ANSWER).fill_null(False) | pl.coalesce(
    pl.col("dst_packets") == 0, pl.col("dst_bytes") == 0, _ONE_WAY & pl.col("state").is_null(), False
)
