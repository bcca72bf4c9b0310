"""A batch of one sensor's raw fields, with readers that check each value and note what is wrong.

A field arrives as text, or as Float64 where JSON or Parquet held numbers. The readers give the same
result for both. Numbers are returned as NumPy arrays in which NaN means missing.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats import times
from streamids.formats.network import CANONICAL_IPV4, canonical_address, protocol_name

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]
Columns = dict[str, pl.Series | Numbers]
Spelt = Callable[[str], float | None]

MAX_COUNT = 1e15
MAX_NUMBER = 1e30
MAX_TEXT = 1024
MISSING = frozenset({"", "-", "?", "(empty)", "null", "NULL", "None", "NA", "N/A", "n/a", "#N/A"})
_TRUTH = {"t": 1, "true": 1, "1": 1, "yes": 1, "f": 0, "false": 0, "0": 0, "no": 0}


def equals(texts: pl.Series, *words: str) -> Mask:
    found = texts.eq_missing(words[0]) if len(words) == 1 else texts.is_in(words).fill_null(False)
    return found.to_numpy()


def first_known(*choices: Numbers) -> Numbers:
    result = choices[0]
    for choice in choices[1:]:
        result = np.where(np.isnan(result), choice, result)
    return result


def first_text(*choices: pl.Series) -> pl.Series:
    result = choices[0]
    for choice in choices[1:]:
        if result.null_count() and choice.null_count() < len(choice):
            result = result.zip_with(result.is_not_null(), choice)
    return result


def missing(values: pl.Series | Numbers) -> Mask:
    return values.is_null().to_numpy() if isinstance(values, pl.Series) else np.isnan(values)


class Cells:
    def __init__(self, fields: Mapping[str, pl.Series], size: int, date_order: str | None, zone: str) -> None:
        self.size = size
        self.causes: dict[int, str] = {}
        """The first fault of each bad row."""
        self.skipped = np.zeros(size, np.bool_)
        self._fields = fields
        self._date_order, self._zone = date_order, zone
        self._blank = pl.Series(dtype=pl.String).clear(size)

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def skip(self, rows: Mask) -> None:
        """Mark rows as another kind of event. They are not rejected, whatever their fields hold."""
        self.skipped |= rows

    def reject(self, rows: Mask, name: str, fault: str) -> None:
        for row in np.flatnonzero(rows & ~self.skipped).tolist():
            if row not in self.causes:
                value = self._fields[name][row] if name in self else None
                self.causes[row] = f"{name} {fault}" + ("" if value is None else f": {_shown(value)}")

    def require(self, values: Mapping[str, pl.Series | Numbers]) -> None:
        for name, column in values.items():
            if not isinstance(column, pl.Series) or column.null_count():
                self.reject(missing(column), name, "is missing")

    def number(
        self,
        name: str,
        low: float = 0,
        high: float = MAX_COUNT,
        *,
        finite: bool = True,
        spelt: Spelt | None = None,
    ) -> Numbers:
        """With `finite=False`, NaN and Infinity count as missing. `spelt` reads cells that are not decimal."""
        if name not in self:
            return np.full(self.size, np.nan)
        parsed, unread = self._floats(name)
        if unread is not None and spelt:
            parsed = parsed.zip_with(pl.Series(~unread), self._map_rows(name, unread, spelt))
        elif unread is not None:
            self.reject(unread, name, "is not a number")
        values = parsed.to_numpy()
        if low <= values.min() and values.max() <= high:
            return values
        real = np.isfinite(values)
        if finite:
            self.reject(~real & ~missing(parsed), name, "is not a finite number")
        self.reject(real & (values < low), name, "is negative" if low == 0 else "is too small")
        self.reject(real & (values > high), name, "is too large")
        return np.where((low <= values) & (values <= high), values, np.nan)

    def count(self, name: str, high: float = MAX_COUNT, spelt: Spelt | None = None) -> Numbers:
        values = self.number(name, high=high, spelt=spelt)
        if name in self:
            self.reject(np.floor(values) < values, name, "is not a whole number")
        return values

    def port(self, name: str, spelt: Spelt | None = None) -> Numbers:
        return self.count(name, 65535, spelt)

    def time(self, name: str) -> Numbers:
        if name not in self:
            return np.full(self.size, np.nan)
        parsed, unread = self._floats(name)
        seconds = times.from_epoch(parsed.to_numpy())
        self.reject(~np.isfinite(seconds) & ~missing(parsed), name, "is not a time")
        if unread is not None:
            texts = self._fields[name]
            seconds = first_known(seconds, times.from_common_text(texts, self._date_order, self._zone))
            if (rest := unread & np.isnan(seconds)).any():
                seconds = first_known(seconds, self._map_rows(name, rest, self._any_time).to_numpy())
        wild = (seconds < 0) | (seconds > times.LATEST)
        self.reject(wild, name, "is not a time between 1970 and 2286")
        return np.where(wild, np.nan, seconds)

    def elapsed(self, start: Numbers, end: str) -> Numbers:
        """Seconds from `start` to the time in the field `end`. Not known if the clock stepped back."""
        seconds = np.round(self.time(end) - start, 6)
        return np.where(seconds >= 0, seconds, np.nan)

    def nanoseconds(self, name: str) -> Numbers:
        """A duration in seconds."""
        return self.number(name, high=1e19) / 1e9

    def text(self, name: str, clean: Callable[[str], str | None] = str) -> pl.Series:
        """For text with few distinct values. `clean` sees each once, and may raise ValueError."""
        return self._map(name, self._fields[name], clean, pl.String) if name in self else self._blank

    def coded(self, name: str, code: Spelt) -> Numbers:
        """Like `text`, for text that stands for a number."""
        if name not in self:
            return np.full(self.size, np.nan)
        return self._map(name, self._fields[name], code, pl.Float64).to_numpy()

    def identifier(self, name: str) -> pl.Series:
        if name not in self:
            return self._blank
        texts = self._fields[name]
        return self._mend(name, texts.str.contains(r"^[!-~]{7,64}$") & (texts != "(empty)"), str)

    def address(self, name: str) -> pl.Series:
        if name not in self:
            return self._blank
        return self._mend(name, self._fields[name].str.contains(CANONICAL_IPV4), canonical_address)

    def protocol(self, name: str) -> pl.Series:
        return self.text(name, protocol_name)

    def truth(self, name: str) -> Numbers:
        return self.coded(name, _truth)

    def _any_time(self, text: str) -> float:
        return times.from_any_text(text, self._date_order, self._zone)

    def _floats(self, name: str) -> tuple[pl.Series, Mask | None]:
        """The field as numbers, and the rows, if any, that hold some other text."""
        raw = self._fields[name]
        if raw.dtype != pl.String:
            return raw, None
        parsed = raw.cast(pl.Float64, strict=False)
        if parsed.null_count() == raw.null_count():
            return parsed, None
        raw = raw.str.strip_chars()
        parsed = raw.cast(pl.Float64, strict=False)
        unread = (parsed.is_null() & ~raw.is_in(list(MISSING))).fill_null(False).to_numpy()
        return parsed, unread if unread.any() else None

    def _mend(self, name: str, fine: pl.Series, clean: Callable[[str], str]) -> pl.Series:
        texts = self._fields[name]
        if fine.all():
            return texts
        rows = (~fine).arg_true()
        return texts.clone().scatter(rows, self._map(name, texts.gather(rows), clean, pl.String))

    def _map_rows(self, name: str, rows: Mask, read: Spelt) -> pl.Series:
        return self._map(name, self._fields[name].zip_with(pl.Series(rows), self._blank), read, pl.Float64)

    def _map(self, name: str, texts: pl.Series, read: Callable[[str], Any], kind: Any) -> pl.Series:
        results: dict[str, Any] = {}
        faults: dict[str, list[str]] = {}
        for text in texts.unique().drop_nulls().to_list():
            try:
                if len(text) > MAX_TEXT:
                    raise ValueError(f"is longer than {MAX_TEXT} characters")
                results[text] = None if (trimmed := text.strip()) in MISSING else read(trimmed)
            except ValueError as error:
                results[text] = None
                faults.setdefault(str(error), []).append(text)
        for fault, bad in faults.items():
            self.reject(equals(self._fields[name], *bad), name, fault)
        if all(text == result for text, result in results.items()):
            return texts.cast(kind)
        new = pl.Series(list(results.values()), dtype=kind)
        return texts.replace_strict(pl.Series(list(results)), new, default=None, return_dtype=kind)


def _truth(text: str) -> int:
    if text.lower() not in _TRUTH:
        raise ValueError("is neither true nor false")
    return _TRUTH[text.lower()]


def _shown(value: str | float) -> str:
    """A value in an error message, alike whether it came as a number or as text."""
    try:
        return f"{float(value) + 0:.15g}"
    except ValueError:
        return repr(str(value)[:60])
