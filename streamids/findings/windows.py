"""The stretch of time in which each host did most of something."""

import polars as pl

from streamids.findings.peers import rows_of
from streamids.profiles.tables import DAY

# Windows overlap, so that a burst is not cut in two.
_STEPS = 4


def peaks(rows: pl.DataFrame, keys: list[str], measure: pl.Expr, width: float, least: float) -> pl.DataFrame:
    """For each key and day, the `start` and `peak` of the window where `measure` is largest, if that
    reaches `least`.

    `measure` must not fall as rows are added.
    """
    hopeful = rows.group_by(keys).agg(peak=measure).filter(pl.col("peak") >= least)
    step = width / _STEPS
    windows = (
        rows.lazy()
        .join(hopeful.lazy(), keys, "semi")
        .join(pl.LazyFrame({"back": range(_STEPS)}), how="cross")
        .group_by(*keys, start=(pl.col("time") // step - pl.col("back")) * step)
        .agg(peak=measure, began=pl.col("time").min(), moves=pl.col("time").max() > pl.col("time").min())
        # A sensor whose clock has stopped puts everything in one window.
        .filter(pl.col("peak") >= least, "moves")
    )
    best = windows.sort("peak", "start", descending=[True, False])
    return best.unique([*keys, pl.col("began") // DAY], keep="first").drop("moves", "began").collect()


def highest(daily: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Each key's highest peak, the latest of equals, and on how many `days` it had one at least half as
    high."""
    days = (pl.col("peak") * 2 >= pl.col("peak").max()).sum().over(keys)
    return daily.with_columns(days=days).sort("peak", "start").unique(keys, keep="last")


def rows_during(
    rows: pl.DataFrame, daily: pl.DataFrame, best: pl.DataFrame, keys: list[str], width: float
) -> list[pl.DataFrame]:
    """For each of `best`, its rows within a window's width of any of its daily peaks."""
    starts = daily.select(*keys, "start", middle=pl.col("start") + width / 2).sort("middle")
    near = rows.join(best, keys, "semi").sort("time")
    near = near.join_asof(
        starts,
        left_on="time",
        right_on="middle",
        by=keys,
        strategy="nearest",
        tolerance=width * 1.5,
        check_sortedness=False,
    )
    return rows_of(near.drop_nulls("start").select(rows.columns), best, keys)
