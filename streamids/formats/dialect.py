"""How a file spells its numbers and dates, settled once from its first rows."""

import re
from collections.abc import Iterable

import polars as pl

from streamids.errors import StreamidsError
from streamids.formats.times import AMBIGUOUS, DAY_AND_MONTH

_SPACES = " \u00a0\u202f'\u2019"


def _grouped(mark: str, groups: str) -> str:
    return rf"^\s*[-+]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+)?(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?\s*$"


_STYLES = {"point": _grouped(".", "," + _SPACES), "comma": _grouped(",", "." + _SPACES)}


def decimal_mark(cells: pl.Series) -> str | None:
    """The mark that the numbers show, or None if they are all plain, or fit either mark."""
    point, comma = (cells.str.contains(pattern) for pattern in _STYLES.values())
    only_point, only_comma = (point & ~comma).sum(), (comma & ~point).sum()
    if only_point or only_comma:
        return "comma" if only_comma > only_point else "point"
    unclear = cells.filter(point & cells.str.contains(",", literal=True))
    if len(unclear):
        raise StreamidsError(
            f"{unclear[0].strip()!r} may have a decimal comma or a thousands separator; say which with --decimal-mark"
        )
    return None


def has_groups(cells: pl.Series) -> bool:
    return bool((cells.str.contains(_STYLES["point"]) & cells.str.contains(rf"\d[,{_SPACES}]\d")).any())


def plain_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Rewrite numbers with a decimal point and no grouping. Other cells stay as they are."""
    plain = cells.str.replace_all(f"[{_SPACES}{'.' if mark == 'comma' else ','}]", "")
    if mark == "comma":
        plain = plain.str.replace(",", ".", literal=True)
    return plain.zip_with(cells.str.contains(_STYLES[mark]).fill_null(False), cells)


def date_order(cells: Iterable[str]) -> str | None:
    """The order that the dates show, or None if there are none that need one."""
    dates = [
        (int(date[1]), int(date[2]), cell)
        for cell in cells
        if (date := re.match(DAY_AND_MONTH + r"(?![.\d])", cell))
    ]
    day_first, month_first = any(date[0] > 12 for date in dates), any(date[1] > 12 for date in dates)
    if day_first != month_first:
        return "day-first" if day_first else "month-first"
    for first, second, cell in dates:
        if first != second:
            raise StreamidsError(f"the date {cell!r} {AMBIGUOUS}")
    return None
