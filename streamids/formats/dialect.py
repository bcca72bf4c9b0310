"""How a file spells its numbers and dates. What the file does not show is asked for, never guessed."""

import polars as pl

from streamids.errors import StreamidsError
from streamids.formats.settings import FormatSettings
from streamids.formats.times import AMBIGUOUS, DAY_AND_MONTH

SAMPLE_ROWS = 1000

_SPACES = " \u00a0\u202f'\u2019"
_DATE = r"^\s*" + DAY_AND_MONTH[1:] + r"(?:\s|T|,|$)"
# A spreadsheet counts days, and needs more decimals for a second than any sensor writes.
_DAY_NUMBER = r"^[345][0-9]{4}[.,][0-9]{8,}$"


def _number(mark: str, groups: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+"
    return rf"^\s*[-+]?(?:{whole})?(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?\s*$"


_NUMBERS = {"point": _number(".", "," + _SPACES), "comma": _number(",", "." + _SPACES)}


def plain_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Rewrite numbers with a decimal point and no grouping. Other cells stay as they are."""
    plain = cells.str.replace_all(f"[{_SPACES}{'.' if mark == 'comma' else ','}]", "")
    if mark == "comma":
        plain = plain.str.replace(",", ".", literal=True)
    return plain.zip_with(cells.str.contains(_NUMBERS[mark]).fill_null(False), cells)


class Dialect:
    """Rewrites a file's numeric and time columns in the one spelling that later steps read."""

    def __init__(
        self, first: list[pl.Series], separator: str, settings: FormatSettings, ordered: bool
    ) -> None:
        """`ordered` says that the sensor documents its date order."""
        self._mark: str | None = settings.decimal_mark
        self._rewrites_numbers = self._mark is not None
        self._order: str | None = None
        sample = _stacked([cells.head(SAMPLE_ROWS) for cells in first])
        self._settle_numbers(sample)
        if self._mark is None and separator == ";":
            # Semicolons come from places where a point may group thousands.
            _refuse_unclear(sample, ".")
        if not (ordered or settings.date_order) and sample.str.contains(_DATE).any():
            self._order = _date_order(_stacked(first))

    @property
    def is_plain(self) -> bool:
        """The file has shown that its decimal mark is a point, and nothing so far has needed rewriting."""
        return self._mark == "point" and not (self._rewrites_numbers or self._order)

    def rewrite(self, columns: list[pl.Series], may_have_commas: bool) -> list[pl.Series]:
        """The columns that need it, rewritten."""
        if may_have_commas and not self._rewrites_numbers:
            cells = _stacked(columns)
            self._settle_numbers(cells.filter(cells.str.contains(",", literal=True)))
        if not (self._rewrites_numbers or self._order):
            return []
        if self._mark and self._rewrites_numbers:
            columns = [plain_numbers(cells, self._mark) for cells in columns]
        if self._order:
            swap = "${2}-${1}${4}" if self._order == "day-first" else "${1}-${2}${4}"
            for digits, century in ((4, ""), (2, "20")):
                date = rf"^\s*(\d\d?)[/.-](\d\d?)[/.-](\d{{{digits}}})(\s|T|,|$)"
                columns = [cells.str.replace(date, century + "${3}-" + swap) for cells in columns]
        return columns

    def _settle_numbers(self, cells: pl.Series) -> None:
        point, comma = (cells.str.contains(pattern) for pattern in _NUMBERS.values())
        only_point, only_comma = (point & ~comma).sum(), (comma & ~point).sum()
        if self._mark is None and (only_point or only_comma):
            self._mark = "comma" if only_comma > only_point else "point"
        if self._mark is None:
            _refuse_unclear(cells, ",")
        grouped = (point & cells.str.contains(rf"\d[,{_SPACES}]\d")).any()
        self._rewrites_numbers |= self._mark == "comma" or bool(grouped)
        self._mark = self._mark or ("point" if grouped else None)


def refuse_day_numbers(columns: list[pl.Series]) -> None:
    for cells in columns:
        sample = cells.head(SAMPLE_ROWS)
        days = sample.filter(sample.str.contains(_DAY_NUMBER))
        if 2 * len(days) > len(sample):
            raise StreamidsError(
                f"{days[0]} looks like a spreadsheet's count of days; "
                "format that column as a date and time, and save the file again"
            )


def _stacked(columns: list[pl.Series]) -> pl.Series:
    return pl.concat(columns).drop_nulls() if columns else pl.Series(dtype=pl.String)


def _refuse_unclear(cells: pl.Series, mark: str) -> None:
    unclear = cells.filter(cells.str.contains(rf"^\s*[-+]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}\s*$"))
    if len(unclear):
        raise StreamidsError(
            f"{unclear[0].strip()!r} is ambiguous: its {mark!r} may mark decimals or thousands; "
            "give the file's decimal mark with --decimal-mark point or --decimal-mark comma"
        )


def _date_order(cells: pl.Series) -> str | None:
    dates = cells.filter(cells.str.contains(_DATE))
    first, second = (dates.str.extract(_DATE, group).cast(pl.Int32, strict=False) for group in (1, 2))
    day_first, month_first = (first > 12).sum(), (second > 12).sum()
    if day_first != month_first:
        return "day-first" if day_first > month_first else "month-first"
    if len(unclear := dates.filter(first != second)):
        raise StreamidsError(f"the date {unclear[0].strip()!r} {AMBIGUOUS}")
    return None
