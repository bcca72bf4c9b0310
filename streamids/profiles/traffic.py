"""Flows and bytes over time, from rows that may each span hours."""

from typing import Any

import polars as pl

from streamids.profiles.tables import DAY, HOUR, MINUTE

_PERIODS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, DAY)
_MOST_BUCKETS = 100


def traffic_over_time(rows: pl.DataFrame) -> dict[str, Any]:
    """A long connection's bytes, and all that a rolled-up row stands for, are spread evenly over its span."""
    if rows.is_empty():
        return {"seconds": DAY, "buckets": []}
    # One absurd duration must not stretch the axis.
    rows = rows.select(
        "time", "flows", "sent", "received", end=pl.col("end").clip(None, pl.max("time") + DAY)
    )
    span = rows.select(pl.max("end") - pl.min("time")).item()
    seconds = next((each for each in _PERIODS if span <= each * _MOST_BUCKETS), -(-span // _MOST_BUCKETS))
    first, last, bucket = pl.col("first"), pl.col("last"), pl.col("bucket")
    share = 1 / (last - first + 1)
    buckets = (
        rows.lazy()
        .with_columns(first=pl.col("time") // seconds, last=pl.col("end") // seconds)
        .group_by(first.cast(pl.Int64), last.cast(pl.Int64), is_one=pl.col("flows") == 1)
        .agg(pl.col("flows", "sent", "received").sum())
        .with_columns(bucket=pl.int_ranges(first, last + 1))
        .explode("bucket")
        .group_by(time=bucket * seconds)
        .agg(
            (pl.col("flows") * pl.when("is_one").then(bucket == first).otherwise(share)).sum().round(1),
            (pl.col("sent", "received") * share).sum().round(),
        )
        .sort("time")
    )
    return {"seconds": seconds, "buckets": buckets.collect().to_dicts()}
