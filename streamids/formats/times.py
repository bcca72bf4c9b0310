"""Times as sensors and people write them, to seconds since the epoch."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from dateutil import parser
from numpy.typing import NDArray

LATEST = 1e10  # in the year 2286

AMBIGUOUS = "is ambiguous: it could be day-first or month-first; say which with --date-order"
DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](?:\d{4}|\d{2})\b"
_WHOLE_DATE = re.compile(r"\d{4}[/.-]\d\d?[/.-]\d|\d{8}T|.*[A-Za-z]{3}.*\d{4}|\d\d?-[A-Za-z]{3}-\d\d")

# The forms that sensors write, which Polars reads a column at a time.
_DATES = {
    r"\d{4}-\d\d-\d\dT": "%Y-%m-%dT",
    r"\d{4}-\d\d-\d\d ": "%Y-%m-%d ",
    r"\d{4}/\d\d/\d\d ": "%Y/%m/%d ",
}
_LOCAL_DATE = r"\d\d?/\d\d?/\d{4} "
_SECONDS = r"\d\d?:\d\d:[0-5]\d"
_CLOCKS = {
    _SECONDS + r"(?:\.\d{1,9})?(?:Z|[+-][01]\d:?[0-5]\d)": "%H:%M:%S%.f%#z",
    _SECONDS + r"(?:\.\d{1,9})?": "%H:%M:%S%.f",
    _SECONDS + " [AP]M": "%I:%M:%S %p",
    r"\d\d?:\d\d": "%H:%M",
}


def _forms(local: str | None) -> list[tuple[re.Pattern[str], str]]:
    dates = _DATES | ({_LOCAL_DATE: local} if local else {})
    return [
        (
            re.compile(f"^{date}{clock}$".replace(r"\d{4}", r"[12]\d{3}").replace(r"\d", "[0-9]")),
            date_form + clock_form,
        )
        for date, date_form in dates.items()
        for clock, clock_form in _CLOCKS.items()
    ]


_FORMS = {None: _forms(None), "day-first": _forms("%d/%m/%Y "), "month-first": _forms("%m/%d/%Y ")}


def from_epoch(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Seconds, milliseconds, microseconds and nanoseconds are a thousand times apart, so size tells."""
    if not (values >= 1e11).any():
        return values
    return values / np.select([values >= 1e17, values >= 1e14, values >= 1e11], [1e9, 1e6, 1e3], 1.0)


def unless_zero(seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """Some sensors write 0 for a time that they do not know, and print it in their own time zone."""
    return np.where(np.abs(seconds) < 2 * 86400, np.nan, seconds)


def between(start: NDArray[np.float64], end: NDArray[np.float64]) -> NDArray[np.float64]:
    """A duration, which is not known if the clock stepped back."""
    seconds = np.round(end - start, 6)
    return np.where(seconds >= 0, seconds, np.nan)


def from_common_text(texts: pl.Series, order: str | None, zone: str) -> NDArray[np.float64]:
    """Read the texts that have the same form as the first. The rest are left as NaN."""
    first = texts[0] or texts.drop_nulls().first()
    for pattern, form in _FORMS[order]:
        if pattern.match(str(first)):
            times = texts.str.to_datetime(form, time_unit="us", strict=False, cache=False)
            if not form.endswith("z") and zone != "UTC":
                times = times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            # Polars is more lenient than the pattern, and would read other forms its own way.
            fits = texts.str.contains(pattern.pattern)
            seconds = times.to_physical().to_numpy() / 1e6
            return seconds if fits.all() else np.where(fits.fill_null(False).to_numpy(), seconds, np.nan)
    return np.full(len(texts), np.nan)


def from_any_text(text: str, order: str | None, zone: str) -> float:
    if re.match(r"0000-00-00[ T]00:00:00", text):
        return np.nan
    if re.fullmatch(_SECONDS + r"(\.\d+)?", text):
        raise ValueError("is a time of day with no date (Argus's ra prints whole times with -u)")
    local = re.match(DAY_AND_MONTH, text)
    if local and order is None and int(local[1]) != int(local[2]) and max(map(int, local.groups())) <= 12:
        raise ValueError(AMBIGUOUS)
    if local and order and int(local[2 if order == "day-first" else 1]) > 12:
        raise ValueError(f"is not a {order} date; see --date-order")
    if len(text) > 64 or not (local or _WHOLE_DATE.match(text)):
        raise ValueError("is not a time")
    try:
        time = parser.parse(
            text, default=datetime(1970, 1, 1), dayfirst=bool(local) and order == "day-first", tzinfos=_offset
        )
        # dateutil makes the best of 2024-13-01 and of the year 0001; here they are faults.
        if (stated := re.match(r"(\d{4})[/.-](\d\d?)", text)) and (time.year, time.month) != tuple(
            map(int, stated.groups())
        ):
            raise ValueError(text)
        return (time if time.tzinfo else time.replace(tzinfo=ZoneInfo(zone))).timestamp()
    except (ValueError, ArithmeticError):
        raise ValueError("is not a time") from None


def _offset(name: str | None, seconds: int | None) -> int | None:
    # Abbreviations such as CST mean different zones in different places.
    if name and seconds is None:
        raise ValueError(name)
    return seconds
