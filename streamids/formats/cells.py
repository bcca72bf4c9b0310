"""A batch of one sensor's raw fields, with readers that check each value and note what is wrong.

A field arrives as text, or as JSON values of one type; the readers give the same result for both.
Numbers are returned as NumPy arrays in which NaN means missing. A reader may reject rows, so whether
it is called must never depend on other rows of the batch.
"""

from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats import spellings, times
from streamids.formats.network import CANONICAL_IPV4, canonical_address, protocol_name
from streamids.formats.words import FEW_ROWS, Mask, Words

Numbers = NDArray[np.float64]
Column = pl.Series | Numbers | Words
Columns = dict[str, Column]
Field = pl.Series | Words | Numbers | list[Any]
"""Text as a Series or as Words, an array of JSON numbers, or a list of str, int or bool."""
Spelt = Callable[[str], float | None]

MAX_COUNT = 1e15
MAX_NUMBER = 1e30
MAX_TEXT = 1024


def first_known(*choices: Numbers) -> Numbers:
    result = choices[0]
    for choice in choices[1:]:
        result = np.where(np.isnan(result), choice, result)
    return result


def missing(values: Column) -> Mask:
    if isinstance(values, pl.Series):
        return values.is_null().to_numpy() if values.null_count() else np.zeros(len(values), np.bool_)
    return values.missing() if isinstance(values, Words) else np.isnan(values)


class Cells:
    def __init__(
        self,
        fields: Mapping[str, Field],
        size: int,
        date_order: str | None,
        zone: str,
        ignored: Set[str | None],
    ) -> None:
        self._ignored = ignored
        self.size = size
        self.causes: dict[int, str] = {}
        """The first fault of each bad row."""
        self.skipped = np.zeros(size, np.bool_)
        self.interim = np.zeros(size, np.bool_)
        self.unknown: Numbers = np.full(size, np.nan)
        self._fields = fields
        self._words: dict[str, Words] = {}
        self._date_order, self._zone = date_order, zone

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def skip(self, rows: Mask) -> None:
        """Mark rows as another kind of event. They are not rejected, whatever their fields hold."""
        self.skipped |= rows

    def mark_interim(self, rows: Mask) -> None:
        """Mark reports of connections that are still open. They count as skipped, sound or not."""
        self.interim |= rows

    def reject(self, rows: Mask, name: str, fault: str) -> None:
        if np.count_nonzero(rows):
            for row in np.flatnonzero(rows & ~self.skipped).tolist():
                self._reject_row(row, name, fault)

    def require(self, columns: Mapping[str, Column]) -> None:
        for name, column in columns.items():
            if name not in self._ignored:
                self.reject(missing(column), name, "is missing")

    def number(
        self, name: str, low: float = 0, high: float = MAX_COUNT, spelt: Spelt | None = None
    ) -> Numbers:
        """`spelt` reads the cells that are not decimal numbers."""
        if name not in self:
            return self.unknown
        values, unread = self._floats(name)
        if np.count_nonzero(unread):
            values = first_known(values, self._read_rows(name, unread, spelt or spellings.refuse_as_number))
        small, large = values < low, values > high
        if not np.count_nonzero(small | large):
            return values
        self.reject(small, name, "is negative" if low == 0 else "is too small")
        self.reject(large, name, "is too large")
        return np.where(small | large, np.nan, values)

    def measure(self, name: str) -> Numbers:
        """A number of either sign. NaN and Infinity, which a rate over no time comes to, count as missing."""
        return self.number(name, -MAX_NUMBER, MAX_NUMBER, spellings.unknown_if_not_finite)

    def count(self, name: str, high: float = MAX_COUNT, spelt: Spelt | None = None) -> Numbers:
        values = self.number(name, 0, high, spelt)
        if name in self:
            self.reject(np.floor(values) < values, name, "is not a whole number")
        return values

    def port(self, name: str, spelt: Spelt | None = None) -> Numbers:
        return self.count(name, 65535, spelt)

    def time(self, name: str, *, zero_is_unknown: bool = False) -> Numbers:
        if name not in self:
            return self.unknown
        seconds = self.unknown
        if not isinstance(self._fields[name], np.ndarray):
            seconds = times.from_common_text(self._series(name), self._date_order, self._zone)
        if np.isnan(seconds).any():
            epochs, unread = self._floats(name)
            rest = self._read_rows(name, unread & np.isnan(seconds), self._any_time)
            seconds = first_known(seconds, times.from_epoch(epochs), rest)
        if zero_is_unknown:
            seconds = times.unless_zero(seconds)
        wild = (seconds < 0) | (seconds > times.LATEST)
        self.reject(wild, name, "is not a time between 1970 and 2286")
        return np.where(wild, np.nan, seconds)

    def elapsed(self, start: Numbers, end: str) -> Numbers:
        """Seconds from `start` to the time in the field `end`."""
        return times.between(start, self.time(end)) if end in self else self.unknown

    def nanoseconds(self, name: str) -> Numbers:
        """A duration, in seconds."""
        return self.number(name, high=1e19) / 1e9

    def text(self, name: str, clean: Callable[[str], Any] = str) -> Words:
        """For text with few distinct values. `clean` sees each once, and may raise ValueError."""
        if name not in self:
            return Words([None], np.zeros(self.size, np.uint8))
        if name not in self._words:
            field = self._fields[name]
            assert not isinstance(field, np.ndarray), f"{name} is declared as a number"
            self._words[name] = field if isinstance(field, Words) else Words.of(field)
        return self._cleaned(name, self._words[name], clean)

    def written(self, name: str) -> pl.Series:
        """Text as it stands, unchecked."""
        return self._series(name) if name in self else self.text(name).to_series()

    def coded(self, name: str, code: Spelt) -> Numbers:
        """Like `text`, for text that stands for a number."""
        return _numbers(self.text(name, code)) if name in self else self.unknown

    def protocol(self, name: str) -> Words:
        return self.text(name, protocol_name)

    def truth(self, name: str) -> Numbers:
        return self.coded(name, spellings.truth)

    def identifier(self, name: str) -> pl.Series:
        return self._varied(name, r"^[0-9A-Za-z][!-~]{4,63}$", str)

    def address(self, name: str, alternative: str = "") -> pl.Series:
        addresses = self._varied(name, CANONICAL_IPV4, canonical_address)
        if alternative not in self:
            return addresses
        return addresses.zip_with(addresses.is_not_null(), self.address(alternative))

    def _any_time(self, text: str) -> float:
        return times.from_any_text(text, self._date_order, self._zone)

    def _series(self, name: str) -> pl.Series:
        field = self._fields[name]
        if isinstance(field, pl.Series):
            return field
        if isinstance(field, Words):
            return field.to_series()
        kind: Any = type(next((value for value in field if value is not None), ""))
        return pl.Series(field, dtype=kind).cast(pl.String)

    def _floats(self, name: str) -> tuple[Numbers, Mask]:
        """The field's finite numbers, and the rows that hold some other text."""
        if isinstance(numbers := self._fields[name], np.ndarray):
            return numbers, np.zeros(self.size, np.bool_)
        field = self._series(name)
        values = field.cast(pl.Float64, strict=False).to_numpy()
        finite = np.isfinite(values)
        if np.count_nonzero(finite) + field.null_count() == self.size:
            return values, np.zeros(self.size, np.bool_)
        values = field.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
        finite = np.isfinite(values)
        return np.where(finite, values, np.nan), ~finite & ~missing(field)

    def _varied(self, name: str, already_clean: str, clean: Callable[[str], str]) -> pl.Series:
        """Text with many distinct values, most of which match a pattern and need no more."""
        if self.size < FEW_ROWS or name not in self or isinstance(self._fields[name], Words):
            return self.text(name, clean).to_series()
        texts = self._series(name)
        fine = texts.str.contains(already_clean)
        if fine.all():
            return texts
        rows = (~fine).arg_true()
        cleaned = self._cleaned(name, Words.of(texts.gather(rows).to_list()), clean, rows.to_numpy())
        return texts.clone().scatter(rows, cleaned.to_series())

    def _read_rows(self, name: str, rows: Mask, read: Spelt) -> Numbers:
        values, places = self.unknown.copy(), np.flatnonzero(rows)
        if len(places):
            values[places] = _numbers(
                self._cleaned(name, Words.of(self._series(name).gather(places)), read, places)
            )
        return values

    def _cleaned(self, name: str, words: Words, clean: Callable[[str], Any], rows: Any = None) -> Words:
        """`rows` says where the words stand, if they are only some of the field."""
        results: list[Any] = []
        faults: dict[int, str] = {}
        for value in words.values:
            text = spellings.as_cell(value)
            try:
                if len(text) > MAX_TEXT:
                    raise ValueError(f"is longer than {MAX_TEXT} characters")
                results.append(None if text in spellings.MISSING else clean(text))
            except ValueError as error:
                faults[len(results)] = str(error)
                results.append(None)
        for at in np.flatnonzero(np.isin(words.codes, list(faults))).tolist() if faults else ():
            self._reject_row(at if rows is None else int(rows[at]), name, faults[int(words.codes[at])])
        return Words(results, words.codes)

    def _reject_row(self, row: int, name: str, fault: str) -> None:
        if row not in self.causes:
            field = self._fields.get(name)
            value = (
                None
                if field is None
                else field.values[field.codes[row]]
                if isinstance(field, Words)
                else field[row]
            )
            self.causes[row] = f"{name} {fault}{spellings.shown(value)}"


def _numbers(words: Words) -> Numbers:
    return np.array(words.values, np.float64).take(words.codes)
