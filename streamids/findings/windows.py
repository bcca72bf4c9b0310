"""The stretches of time in which a host did much of something."""

import polars as pl

from streamids.findings.peers import rows_of
from streamids.profiles.tables import DAY

# Windows overlap, so that a burst is not cut in two.
_STEPS = 4


def busy_windows(
    rows: pl.DataFrame, keys: list[str], measure: pl.Expr, width: float, least: float
) -> pl.DataFrame:
    """The `start` and `peak` of each key's windows in which `measure` reaches `least`.

    `measure` must not fall as rows are added.
    """
    hopeful = rows.group_by(keys).agg(peak=measure).filter(pl.col("peak") >= least)
    if hopeful.is_empty():
        return hopeful.with_columns(start=0.0)
    step, time = width / _STEPS, pl.col("time")
    return (
        rows.lazy()
        .join(hopeful.lazy(), keys, "semi")
        .join(pl.LazyFrame({"back": range(_STEPS)}), how="cross")
        .group_by(*keys, start=(time // step - pl.col("back")) * step)
        .agg(peak=measure, moves=time.max() > time.min())
        # A sensor whose clock has stopped puts everything in one window.
        .filter(pl.col("peak") >= least, "moves")
        .drop("moves")
        .collect()
    )


def highest(windows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Each key's highest window, and on how many `days` it had one at least half as high."""
    start = pl.col("start")
    # Days count from half a day before the first, so that a nightly job does not straddle two.
    day = (start - start.min() + DAY / 2) // DAY
    days = day.filter(pl.col("peak") * 2 >= pl.col("peak").max()).n_unique().over(keys)
    return windows.with_columns(days=days).sort("peak", "start").unique(keys, keep="last")


def rows_during(
    rows: pl.DataFrame, windows: pl.DataFrame, chosen: pl.DataFrame, keys: list[str], width: float
) -> list[pl.DataFrame]:
    """For each chosen key, its rows in any of its windows."""
    if chosen.is_empty():
        return []
    starts = windows.select(*keys, "start").sort("start")
    near = rows.join(chosen, keys, "semi").sort("time")
    near = near.join_asof(starts, left_on="time", right_on="start", by=keys, check_sortedness=False)
    return rows_of(near.filter(pl.col("time") < pl.col("start") + width).select(rows.columns), chosen, keys)
