"""Several records of one connection become one row.

They are a call and its reply, the slices of a long connection, interim reports, or the same flow
from two sensors. The result does not depend on their order.
"""

import numpy as np
import polars as pl

from streamids.profiles.tables import HOUR, TURNED_DIRECTION, hash_of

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
    shared = _shared_connections(rows)
    if not shared.is_empty():
        is_alone = pl.repeat(True, rows.height, eager=True).scatter(shared["place"], False)
        joined = _joined(rows[shared["place"]].with_columns(shared["connection"]))
        rows = pl.concat([rows.filter(is_alone), joined.select(rows.columns).cast(rows.schema)])
    unanswered = (pl.col("protocol") == "tcp") & (pl.col("side") == "call") & pl.col("opens").is_null()
    return rows.rechunk().with_columns(
        failed=pl.when(unanswered & (pl.col("sent") <= _ONLY_SYNS)).then("flows").otherwise("failed")
    )


def counted_once(names: pl.DataFrame) -> pl.DataFrame:
    """A name record that a second sensor repeats stays, as it may have the answer, and counts for nothing."""
    question = hash_of("client", "client_port", "server", "lookup", "name").alias("question")
    counts = (pl.col("records") > 0) & pl.col("client_port").is_not_null()
    candidates = names.lazy().with_row_index("row").filter(counts).select("row", "time", question).collect()
    repeated = candidates.filter(pl.col("question").is_duplicated())
    is_repeat = (pl.col("question") == pl.col("question").shift()) & (pl.col("time").diff() <= SKEW)
    repeats = repeated.sort("question", "time").filter(is_repeat)["row"]
    return names.with_columns(names["records"].clone().scatter(repeats, 0))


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


def _shared_connections(rows: pl.DataFrame) -> pl.DataFrame:
    """The `place` of each row that shares its connection with others, and a number for that `connection`."""
    resumes = (pl.col("protocol") == "tcp") & ~pl.col("opens").fill_null(False)
    records = rows.select(
        "time",
        "end",
        place=pl.int_range(pl.len(), dtype=pl.UInt32),
        endpoints=pl.when(pl.col("client_port").is_not_null()).then(hash_of(*ENDPOINTS)),
        most_idle=pl.when(resumes).then(_LONGEST_IDLE).otherwise(SKEW),
    ).drop_nulls("endpoints")
    records = records.filter(pl.col("endpoints").is_duplicated()).sort("endpoints", "time", "most_idle")
    idle = pl.col("time") - _latest_end_before(records, "endpoints")
    numbered = records.select("place", continues=(idle <= pl.col("most_idle")).fill_null(False))
    continues = pl.col("continues")
    shared = numbered.filter(continues | continues.shift(-1, fill_value=False))
    return shared.select("place", connection=(~continues).cum_sum())


def _joined(rows: pl.DataFrame) -> pl.DataFrame:
    time, end, side = pl.col("time"), pl.col("end"), pl.col("side")
    records = rows.sort("connection", "time", "end", "side").with_row_index("row")
    combined = (
        records.with_columns(
            # An interim report has no verdict to show.
            with_verdict=pl.when(pl.col("offset").is_not_null()).then("row"),
            failed=pl.when(side != "reply").then("failed"),
            calls=side != "reply",
            replies=side != "call",
        )
        .group_by("connection")
        .agg(
            pl.col("row", "with_verdict", "time", "failed").min(),
            pl.col("end", "opens", "proxied", "calls", "replies").max(),
            pl.col("name", "standing").first(ignore_nulls=True),
        )
        .join(_amounts(records.filter(side != "reply"), "sent", "packets"), "connection", "left")
        .join(_amounts(records.filter(side != "call"), "received"), "connection", "left")
        .with_columns(
            duration=end - time,
            failed=pl.col("failed").fill_null(0),
            side=pl.when(~pl.col("calls"))
            .then(pl.lit("reply"))
            .when("replies")
            .then(pl.lit("both"))
            .fill_null("call"),
        )
    )
    shown = records[combined["with_verdict"].fill_null(combined["row"])]
    return pl.DataFrame([(combined if name in combined else shown)[name] for name in rows.columns])


def _amounts(records: pl.DataFrame, *names: str) -> pl.DataFrame:
    """Slices of one side add up. Records that overlap are views of the same packets, and the largest
    counts."""
    time = pl.col("time")
    overlaps = (time.diff() <= SKEW) | (time < _latest_end_before(records, "connection") - SKEW)
    is_same = (pl.col("connection").diff() == 0) & overlaps
    slices = records.group_by("connection", slice=(~is_same).fill_null(True).cum_sum()).agg(pl.max(*names))
    return slices.drop_nulls(names[0]).group_by("connection").agg(pl.sum(*names))


def _latest_end_before(records: pl.DataFrame, key: str) -> pl.Expr:
    """Of the earlier records with the same key, which must be next to each other.

    A window does the same, and is ten times slower over so many small groups.
    """
    # Complex numbers are ordered by their real part first, so each key starts a new maximum.
    keyed = records[key].rle_id().to_numpy() + 1j * records["end"].to_numpy()
    latest = pl.Series(np.maximum.accumulate(keyed).imag)
    return pl.when(pl.col(key) == pl.col(key).shift()).then(latest.shift())
