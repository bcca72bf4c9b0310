"""How profiles stay within seven days and their memory: roll up, expire, forget."""

import polars as pl

from streamids.profiles.connections import counted_once
from streamids.profiles.tables import DAY, HOUR

KEPT_DAYS = 7
# A peer that this many hosts reach is a service, and its conversations need only daily totals.
CROWD = 10
# Remote access and file sharing, where the hour matters however common the server is.
REMOTE_ACCESS = {22: "SSH", 445: "SMB", 3389: "RDP", 5985: "WinRM", 5986: "WinRM"}
# So many of each hour's connections keep their own rows, from which a rhythm can be judged.
_KEPT_PER_HOUR = 6
# A host's present is the median time of its last few records, which one wild time cannot move.
_LAST_RECORDS = 21
_NOTABLE_BYTES = 1e6
_MOST_ADDRESSES = 512

_CONVERSATION = ["client", "peer", "port", "protocol"]
_HOST = pl.when(pl.col("direction") == "inbound").then("server").otherwise("client")
_DAY = (pl.col("time") // DAY).alias("period")


def rolled_up_connections(rows: pl.DataFrame) -> pl.DataFrame:
    """Totals by conversation and period, beside the first and the long connections of each."""
    common = (pl.col("peer_hosts") >= CROWD) & ~pl.col("port").is_in(list(REMOTE_ACCESS))
    common &= pl.col("direction") != "inbound"
    # Failures and sizes stay apart, so that a total still shows what its connections were like.
    size = pl.when(~common).then((pl.col("sent") / pl.col("flows")).log1p() // 2)
    rows = rows.with_columns(outcome=pl.when(pl.col("failed") > 0).then(-1).otherwise(size))
    keys = [*_CONVERSATION, "direction", "standing", "outcome", "period"]
    rows = rows.with_columns(period=pl.when(common).then(_DAY * 24).otherwise(pl.col("time") // HOUR))
    rows = rows.sort("time", maintain_order=True).with_row_index("row")
    hours = rows.lazy().filter(~common).group_by(*_CONVERSATION, "period")
    firsts = hours.agg(pl.col("row").head(_KEPT_PER_HOUR)).select("row").explode("row").collect()["row"]
    early = pl.repeat(False, rows.height, eager=True).scatter(firsts, True)
    kept = pl.col("client_port").is_not_null() & ~common & (pl.lit(early) | (pl.col("duration") >= HOUR))
    rows = rows.drop("row").with_columns(kept=kept)
    amounts = pl.col("sent", "received", "packets")
    totals = {
        **{name: pl.col(name).max() for name in ("end", "duration")},
        **{name: pl.col(name).sum() for name in ("flows", "failed")},
        "client_port": pl.lit(None, pl.Int32),
        "sensor_id": pl.lit(None, pl.Binary),
    }
    others = pl.exclude(*keys, *totals, "sent", "received", "packets").first()
    rolled = (
        rows.filter(~pl.col("kept"))
        .group_by(keys, maintain_order=True)
        .agg(others, pl.when(amounts.count() > 0).then(amounts.sum()).name.keep(), **totals)
    )
    return pl.concat([rows.filter("kept"), rolled.select(rows.columns)]).sort("time", maintain_order=True)


def rolled_up_names(rows: pl.DataFrame, latest_flow: float) -> pl.DataFrame:
    """Look-ups by host, name and day. Of a common domain, only its addresses are kept.

    A TLS or HTTP record has done its work once its flow has come. One of an obscure domain waits for that.
    """
    waiting = rows.filter(~pl.col("lookup"), ~pl.col("popular"), pl.col("time") > latest_flow)
    # A proxy serves many names, so those join one by one. For any other server, one record names them all.
    direct = waiting.filter(~pl.col("proxied")).unique(
        ["client", "server", "name"], keep="last", maintain_order=True
    )
    waiting = pl.concat([waiting.filter("proxied"), direct.with_columns(answers=pl.concat_list("server"))])
    lookups = counted_once(rows.filter("lookup").drop_nulls("domain"))
    common = pl.col("popular") | pl.col("client").is_null().any().over("domain")
    common |= pl.col("client").n_unique().over("domain") >= CROWD
    keys = ["client", "name", "nonexistent", "period"]
    totals = {
        "time": pl.col("time").min(),
        "end": pl.col("end").max(),
        "records": pl.col("records").sum(),
        "answers": pl.col("answers")
        .list.explode()
        .drop_nulls()
        .unique(maintain_order=True)
        .tail(_MOST_ADDRESSES),
        "client_port": pl.lit(None, pl.Int32),
    }
    rolled = (
        lookups.with_columns(
            period=pl.when(~common).then(_DAY),
            client=pl.when(~common).then("client"),
            name=pl.when(common).then("domain").otherwise("name"),
        )
        .group_by(keys, maintain_order=True)
        .agg(pl.exclude(*keys, *totals).first(), **totals)
    )
    return pl.concat([waiting, rolled.select(rows.columns)]).sort("time", maintain_order=True)


def is_current(rows: pl.DataFrame) -> pl.Series:
    """Which rows, given in order of arrival, are within seven days of their own host's present."""
    host = _HOST if "direction" in rows else pl.col("client")
    present = pl.col("time").tail(_LAST_RECORDS).quantile(0.5, "lower").over("site", host)
    horizon = KEPT_DAYS * DAY
    return rows.select(
        (pl.col("end") >= present - horizon) & (pl.col("time") <= present + horizon)
    ).to_series()


def most_memorable_connections(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    """What was seen once and not again goes first, then what many hosts do, then the oldest."""
    conversation = ["site", *_CONVERSATION]
    notable = (pl.col("sent").sum() >= _NOTABLE_BYTES) | (pl.col("duration").max() >= HOUR)
    recurs = pl.col("end").max() // HOUR > pl.col("time").min() // HOUR
    return _most_memorable(rows, count, (recurs | notable).over(conversation), pl.col("peer_hosts") < CROWD)


def most_memorable_names(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    recurs = (pl.col("records").sum() > 1).over("site", "client", "domain")
    return _most_memorable(rows, count, recurs, pl.col("client").is_null())


def _most_memorable(rows: pl.DataFrame, count: int, recurs: pl.Expr, preferred: pl.Expr) -> pl.DataFrame:
    if rows.height <= count:
        return rows
    place = pl.int_range(pl.len()).over("site") / pl.len().over("site")
    # The newest have had no chance to recur.
    ranked = rows.with_row_index().with_columns(worth=(recurs | (place > 0.75)) * 4 + preferred * 2 + place)
    return ranked.top_k(count, by=["worth", "index"]).sort("index").drop("index", "worth")
