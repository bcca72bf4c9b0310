"""A text table's columns and separator: from a header, Zeek's #fields, ARFF, or the rows themselves."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from streamids.errors import StreamidsError
from streamids.formats.catalogue import SEPARATORS, Catalogue, could_be_header, split_line
from streamids.formats.sensor import fold

MAX_COLUMNS = 2048
MAX_TITLE_LINES = 50

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'([^']*)'|"([^"]*)"|([^\s{]+))\s*(\{)?""", re.I)
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?$", re.I)


@dataclass(frozen=True)
class Header:
    columns: tuple[str, ...]
    separator: str
    arff: bool = False
    zeek: bool = False
    wide_gaps: bool = False
    """IoT-23 joins its label columns to Zeek's with three spaces."""
    log: str | None = None
    """What Zeek's #path line calls the log."""

    def is_repeated_by(self, cells: Sequence[str]) -> bool:
        return len(cells) == len(self.columns) and list(map(fold, _distinct(cells))) == list(
            map(fold, self.columns)
        )


def sensor_header(line: str, catalogue: Catalogue) -> Header | None:
    """The header on this line, if it is one of a known sensor or of any Zeek log."""
    line = line.lstrip("\ufeff")
    if zeek := re.match(r"#fields(\W)", line, re.I):
        cells = line[zeek.end() :].replace("   ", zeek[1]).split(zeek[1])
        return Header(_distinct(cells), zeek[1], zeek=True, wide_gaps="   " in line)
    if not could_be_header(line):
        return None
    for separator in filter(line.__contains__, SEPARATORS):
        wide_gaps = separator == "\t" and "   " in line
        cells = split_line(line.replace("   ", separator) if wide_gaps else line, separator)
        if catalogue.recognise(cells) or catalogue.is_other_event(cells):
            return Header(_distinct(cells), separator, wide_gaps=wide_gaps)
    return None


def log_name(line: str) -> str | None:
    path = re.match(r"\ufeff?#path\W+(\w[\w.-]*)", line)
    return path[1] if path else None


def find_header(lines: Sequence[str], catalogue: Catalogue) -> tuple[Header, int] | None:
    """The header, and the position of the first line after it."""
    if any(line[:10].lower() == "@attribute" for line in lines):
        return _arff_header(lines)
    for position, line in enumerate(lines[:MAX_TITLE_LINES]):
        if header := sensor_header(line, catalogue):
            log = next(filter(None, map(log_name, reversed(lines[:position]))), None)
            return replace(header, log=log), position + 1
        if not line.startswith("#") and (headerless := catalogue.headerless(line)):
            form, separator, _ = headerless
            # Earlier lines with as many separators as half a row are bad rows, not titles.
            start = next(
                at for at in range(position + 1) if at == position or _is_rowlike(lines[at], line, separator)
            )
            return Header(_distinct(form.fields), separator), start
    return None


def own_header(lines: Sequence[str]) -> tuple[Header, int]:
    """The header of a user's table: the first line that is as wide as most lines, and mostly filled."""
    rows = [(at, line) for at, line in enumerate(lines[:200]) if line.strip(SEPARATORS)]
    best: tuple[tuple[bool, float, int], str, int] | None = None
    for separator in SEPARATORS:
        widths = [len(split_line(line, separator)) for _, line in rows]
        width = max(set(widths), key=lambda width: (widths.count(width), width), default=0)
        named = any(_is_header(split_line(line, separator), width) for _, line in rows[:MAX_TITLE_LINES])
        merit = (named and separator != " ", round(widths.count(width) / max(len(widths), 1), 1), width)
        if width > 1 and (best is None or merit > best[0]):
            best = merit, separator, width
    if best is None:
        raise StreamidsError("it is neither a known format nor a table with a header")
    _, separator, width = best
    # Any prose splits at its blanks.
    if separator == " " and not any(_NUMBER.match(cell) for _, line in rows for cell in line.split()):
        raise StreamidsError("it is neither a known format nor a table with a header")
    for position, line in rows[:MAX_TITLE_LINES]:
        cells = split_line(line, separator)
        if _is_header(cells, width):
            return Header(_distinct(cells), separator), position + 1
        if len(cells) == width and any(_NUMBER.match(cell.strip()) for cell in cells):
            break
    raise StreamidsError(f"its {width} columns have no header; name them in order with --fields")


def _is_header(cells: list[str], width: int) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return len(cells) == width and 2 * len(filled) > width and not any(map(_NUMBER.match, filled))


def _is_rowlike(line: str, row: str, separator: str) -> bool:
    return 2 * len([cell for cell in line.split(separator) if cell]) > row.count(separator) and line[0] != "#"


def _arff_header(lines: Sequence[str]) -> tuple[Header, int] | None:
    columns = []
    for position, line in enumerate(lines):
        if attribute := _ATTRIBUTE.match(line.strip()):
            columns.append(attribute[1] or attribute[2] or attribute[3] or "")
        elif line.strip().lower() == "@data":
            return Header(_distinct(columns), ",", arff=True), position + 1
    return None


def _distinct(cells: Sequence[str]) -> tuple[str, ...]:
    if len(cells) > MAX_COLUMNS:
        raise StreamidsError(f"it has {len(cells):,} columns; the limit is {MAX_COLUMNS:,}")
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = cell.strip() if fold(cell) else f"unnamed {position}"
        while name in names:
            name = f"{name} {position}"
        names[name] = None
    return tuple(names)
