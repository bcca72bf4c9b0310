"""Calls that keep a rhythm: they are evenly spaced, or go on around the clock.

Evenness is the quartile coefficient of dispersion of the pauses, (Q3 - Q1) / (Q3 + Q1). It is 0 for a clock,
0.25 for a jitter of half the period either way, 0.66 for random times, and near 1 for a person browsing.
"""

import polars as pl

from streamids.profiles.tables import DAY, HOUR, MINUTE

_LEAST_CALLS = 16
_LEAST_SPAN = 40 * MINUTE
# Ordinary software soon gives up on a server that has never answered.
_INSISTENT_CALLS, _INSISTENT_SPAN = 100, 5 * MINUTE
_LONGEST_PERIOD = 1.5 * HOUR
# One call may be several connections: retries, or a request and its reply. Those this close count as one.
_CALL_SECONDS = (0.2, 10.0, 100.0)
# Joining connections evens out any pauses that are not far longer than the joins.
_FAR_LONGER = 4
# Hours of one day. People do not keep going back to one site for so long.
_PERSISTENT_HOURS = 18
_RECENT_PAUSES, _STRICTER = 7, 1.5


def rhythms(connections: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The keys whose calls are even or persistent, each with `is_even`, `period`, `dispersion`, `calls`,
    `span`, `call_seconds`, and the `daily_calls` and `daily_hours` of its busiest day."""
    time, flows = pl.col("time"), pl.col("flows")
    never_answered = pl.col("failed").sum() == flows.sum() if "failed" in connections else pl.lit(False)
    is_insistent = never_answered & (flows.sum() >= _INSISTENT_CALLS)
    hopeful = connections.group_by(keys).agg(
        calls=flows.sum(),
        span=time.max() - time.min(),
        least_span=pl.when(is_insistent).then(_INSISTENT_SPAN).otherwise(_LEAST_SPAN),
    )
    hopeful = hopeful.filter(pl.col("calls") >= _LEAST_CALLS, pl.col("span") >= pl.col("least_span"))
    hopeful = hopeful.with_row_index("number")
    rows = (
        connections.select(*keys, "time", "flows")
        .join(hopeful.select(*keys, "number"), keys)
        .select("number", "time", "flows", whole=flows == 1)
        .sort("number", "time")
    )
    found = pl.concat(_rhythms(rows, seconds) for seconds in _CALL_SECONDS).join(
        hopeful.drop("calls"), "number"
    )
    # A page that loads in steps, or a backup in parts, is even too, for minutes at a time.
    is_even = pl.col("is_even") & (pl.col("daily_calls") * pl.col("period") >= pl.col("least_span"))
    is_persistent = (pl.col("daily_hours") >= _PERSISTENT_HOURS) & (
        pl.col("call_seconds") == _CALL_SECONDS[1]
    )
    found = found.with_columns(is_even=is_even).filter(pl.col("is_even") | is_persistent)
    best = found.sort(~pl.col("is_even"), pl.col("dispersion").round(1), "call_seconds")
    return best.unique("number", keep="first").drop("number", "least_span")


def pauses(connections: pl.DataFrame, call_seconds: float) -> list[float]:
    rows = connections.select("time", "flows", number=0, whole=pl.col("flows") == 1).sort("time")
    return _calls(rows, call_seconds)["pause"].drop_nulls().to_list()


def _calls(rows: pl.DataFrame, call_seconds: float) -> pl.DataFrame:
    """A pause that follows a rolled-up row is not known."""
    same = pl.col("number") == pl.col("number").shift()
    time = pl.col("time")
    begins = (~same | (time.diff() > call_seconds) | ~pl.col("whole")).fill_null(True)
    pause = pl.when(same & pl.col("whole").shift()).then(time.diff())
    return rows.filter(begins).with_columns(pause=pause)


def _rhythms(rows: pl.DataFrame, call_seconds: float) -> pl.DataFrame:
    calls, pause, time = _calls(rows, call_seconds), pl.col("pause"), pl.col("time")
    # An operator may change the period. Each pause is then still like those just before it.
    recent = pause.shift().rolling_median(_RECENT_PAUSES, min_samples=1)
    relative = pl.when(pl.col("number").shift(_RECENT_PAUSES) == pl.col("number")).then(pause / recent)
    measured = (
        calls.with_columns(relative=relative)
        .group_by("number")
        .agg(
            period=pause.median(),
            dispersion=pl.min_horizontal(_dispersion(pause), _STRICTER * _dispersion(pl.col("relative"))),
            known=pause.count(),
            calls=pl.col("flows").sum(),
        )
        .filter(pl.col("known") >= _LEAST_CALLS - 1, pl.col("period") <= _LONGEST_PERIOD)
    )
    days = calls.group_by("number", day=(time - time.min().over("number")) // DAY).agg(
        daily_calls=pl.col("flows").sum(), daily_hours=(time // HOUR).n_unique()
    )
    # Chance can make a few random pauses look even, so the bar is higher for few.
    is_even = pl.col("dispersion") <= 0.58 - 1.2 / pl.col("known").sqrt()
    is_even &= pl.col("period") >= _FAR_LONGER * call_seconds
    return (
        measured.join(days.drop("day").group_by("number").max(), "number")
        .with_columns(is_even=is_even, call_seconds=call_seconds)
        .drop("known")
    )


def _dispersion(values: pl.Expr) -> pl.Expr:
    low, high = values.quantile(0.25, "linear"), values.quantile(0.75, "linear")
    return (high - low) / (high + low)
