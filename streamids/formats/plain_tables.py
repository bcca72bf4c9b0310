"""Whether a file of no known format is plainly a table. Almost any text can be cut into columns."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from streamids.formats.catalogue import split_line
from streamids.formats.headers import Header
from streamids.formats.shapes import CARRIERS, Path

_VALUE_NOT_NAME = re.compile(r"""\d\d:\d\d:\d\d|(\d+\.){3}\d|\w=["\w/]|[{\[]\s*"|":|</|^<[\w?!]|://|.{200}""")
_SIMPLE_NAME = re.compile(r"[^\W\d][\w./%#()-]*( [\w./%#()-]+){0,3}$")
_NUMBER = re.compile(r"""[-+]?[\d.,'\s]*\d(e[-+]?\d+)?$""", re.I)
_SHIPPERS_KEYS = {
    ("@timestamp",),
    ("source_type",),
    ("__REALTIME_TIMESTAMP",),
    ("agent",),
    ("logStreamName",),
}


def doubt_about_text(header: Header, lines: Sequence[str]) -> str | None:
    """Why these lines, which follow the header, are not plainly its rows."""
    names = header.columns
    odd = [name for name in names if _VALUE_NOT_NAME.search(name)]
    rows = [split_line(line, header.separator) for line in lines[:200] if line.strip(header.separator + " ")]
    full = [row for row in rows if len(row) == len(names)]
    if any(
        re.search(r'\{\s*"+\w', cell) and _is_carrier(name)
        for row in full
        for name, cell in zip(names, row, strict=True)
    ):
        return "one of its columns holds JSON records, which should be exported as JSON lines"
    numeric = any(
        2 * sum(bool(_NUMBER.match(cell.strip())) for cell in cells) > len(full)
        for cells in zip(*full, strict=True)
    )
    if odd and (not numeric or 4 * len(odd) >= len(names)):
        return f"its first line is not a header, as it holds {odd[0][:40]!r}"
    if 2 * len(full) < len(rows):
        return f"most of its lines do not have the {len(names)} columns of the line {names[0][:40]!r}..."
    if header.separator == " " and any(name[0] in "#*-" or name[-1] in ",.:;" for name in names):
        return f"it reads as text, starting {' '.join(names)[:40]!r}"
    # Without a column of numbers, only simple names and even rows set a table apart from prose.
    spaced = 2 * sum(header.separator + " " in line for line in lines[:200]) > len(rows)
    phrases = 4 * sum(" " in cell.strip() for row in full for cell in row) > len(full) * len(names)
    even = (
        len(rows) - len(full) <= max(1, len(rows) // 10)
        and header.separator != " "
        and not (spaced and phrases)
    )
    if not numeric and not (even and all(map(_SIMPLE_NAME.match, names))):
        return f"its lines are text with no column of numbers, starting {names[0][:40]!r}"
    return None


def doubt_about_json(records: Sequence[Mapping[Path, Any]]) -> str | None:
    first = records[0]
    numeric = any(_is_number(value) for flat in records for value in flat.values())
    for path, value in first.items():
        if (
            type(value) is list
            and value
            and type(value[0]) is dict
            and (len(records) == 1 or not numeric or len(first) < 4)
        ):
            return f"it holds records inside {'.'.join(path)!r}, which should be written one to a line"
        if path in CARRIERS and type(value) is str and not (numeric and _SHIPPERS_KEYS.isdisjoint(first)):
            return f"its {'.'.join(path)!r} is of no known format: {value[:60]!r}"
    common = [path for path in first if 2 * sum(path in flat for flat in records) > len(records)]
    nested = any(type(value) is dict for value in first.values())
    if not common or (len(records) == 1 and nested) or not (numeric or min(len(records), len(common)) > 1):
        keys = ", ".join(repr(path[0][:30]) for path in list(first)[:6] if len(path) == 1) or "none"
        return f"its JSON (keys: {keys}) is not a series of like records"
    return None


def _is_carrier(name: str) -> bool:
    return tuple(name.split(".")) in CARRIERS


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) or (type(value) is str and bool(_NUMBER.match(value)))
