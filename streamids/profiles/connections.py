"""Several records of one connection become one row.

They are a call and its reply, the slices of a long connection, interim reports, or the same flow
from two sensors. The result does not depend on their order.
"""

import polars as pl

from streamids.profiles.tables import HOUR, TURNED_DIRECTION

ENDPOINTS = ["client", "client_port", "server", "port", "protocol"]
# Seconds by which two sensors may disagree on a time.
SKEW = 2.0
# Exporters report an idle TCP connection again at each keep-alive.
_LONGEST_IDLE = HOUR
# Three SYNs with their options.
_ONLY_SYNS = 180


def merged(rows: pl.DataFrame) -> pl.DataFrame:
    if (rows["side"] == "call").any():
        rows = _with_replies_turned(rows)
    repeated = pl.struct(ENDPOINTS).hash().is_duplicated() & pl.col("client_port").is_not_null()
    is_repeated = rows.select(repeated).to_series()
    joined = _joined(rows.filter(is_repeated)).select(rows.columns)
    unanswered = (pl.col("protocol") == "tcp") & (pl.col("side") == "call") & pl.col("opens").is_null()
    return pl.concat([rows.filter(~is_repeated), joined]).with_columns(
        failed=pl.when(unanswered & (pl.col("sent") <= _ONLY_SYNS)).then("flows").otherwise("failed")
    )


def _with_replies_turned(rows: pl.DataFrame) -> pl.DataFrame:
    """Where the ports do not tell which of two one-way records is the call, the earlier one is."""
    swap = {"client": "server", "server": "client", "client_port": "port", "port": "client_port"}
    is_call = pl.col("side") == "call"
    starts = rows.filter(is_call).group_by(ENDPOINTS).agg(start=pl.col("time").min())
    mirrored = starts.rename(swap | {"start": "other_start"})
    start, other = pl.col("start"), pl.col("other_start")
    later = (start > other) | ((start == other) & (pl.col("client_port") < pl.col("port")))
    replies = starts.join(mirrored, ENDPOINTS).filter(later).select(*ENDPOINTS, is_reply=True)
    if replies.is_empty():
        return rows
    turned = {
        name: pl.col(other) for name, other in (swap | {"sent": "received", "received": "sent"}).items()
    }
    turned |= {"direction": TURNED_DIRECTION, "packets": pl.lit(None), "failed": pl.lit(0)}
    turned["side"] = pl.lit("reply", rows["side"].dtype)
    return rows.join(replies, ENDPOINTS, "left", maintain_order="left").select(
        pl.when(is_call & pl.col("is_reply")).then(turned[name]).otherwise(name).cast(kind).alias(name)
        if name in turned
        else name
        for name, kind in rows.schema.items()
    )


def _joined(rows: pl.DataFrame) -> pl.DataFrame:
    time, end = pl.col("time"), pl.col("end")
    idle = time - end.cum_max().shift().over("endpoints")
    resumes = (pl.col("protocol") == "tcp") & ~pl.col("opens").fill_null(False) & (idle <= _LONGEST_IDLE)
    # A record that overlaps the last one of its side is another view of the same packets.
    same_side = ("connection", "side")
    overlaps = (time - time.shift().over(same_side) <= SKEW) | (
        time < end.cum_max().shift().over(same_side) - SKEW
    )
    amounts = ("sent", "received", "packets")
    records = (
        rows.lazy()
        .with_columns(endpoints=pl.struct(ENDPOINTS).hash())
        .sort("endpoints", "time", "end", "side")
        .with_columns(connection=(~((idle <= SKEW) | resumes)).fill_null(True).cum_sum())
        .with_columns(slice=(~overlaps).fill_null(True).cum_sum().over(same_side))
        # Of each slice's views the largest counts, so each adds only what it has beyond those before it.
        .with_columns(pl.col(amounts).cum_max().forward_fill().over(*same_side, "slice"))
        .with_columns(pl.col(amounts) - pl.col(amounts).shift().over(*same_side, "slice").fill_null(0))
    )
    sides = pl.col("side")
    combined = {
        "end": end.max(),
        "duration": (end.max() - time.min()).cast(pl.Float32),
        "side": pl.when(sides.n_unique() == 1).then(sides.first()).otherwise(pl.lit("both")),
        "opens": pl.col("opens").max(),
        "failed": pl.col("failed").filter(sides != "reply").min().fill_null(0),
        "proxied": pl.col("proxied").any(),
        **{name: pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in amounts},
        **{name: pl.col(name).first(ignore_nulls=True) for name in ("name", "standing")},
        # An interim report has no verdict.
        **{
            name: pl.col(name).get(pl.col("offset").is_not_null().arg_max())
            for name in ("topic", "partition", "sensor_id", "offset", "part", "score", "threshold")
        },
    }
    columns = (combined.get(name, pl.col(name).first()).alias(name) for name in rows.columns)
    return records.group_by("connection").agg(columns).collect()
