"""After a table's first block, clean numbers are read as floats. That must change no result."""

import polars as pl
import pytest

from streamids.formats import sources
from streamids.formats.dialect import Dialect
from streamids.formats.table_file import TableFile
from tests.formats.reading import read_bytes

HEADER = "ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "duration", "orig_bytes"
CELLS = (
    *("", " ", "-", "?", "null", "NaN", "nan", "inf", "-Infinity", "1e400", "1e308", "-5", "+5", "-0", "5."),
    *(".5", " 7", "7 ", "1e3", "1E-2", "0x50", "1_000", "1,234", "1 234", "1,5", "12abc", "Total", "\u0663"),
    *("9007199254740993", "0.1234567890123456789", "2023-11-14T22:13:20Z", "true"),
)


def table(separator, column, cell):
    rows = [
        [f"{1_700_000_000 + n}.25", f"Cabcde{n}", "10.0.0.1", "5000", "10.0.0.2", "80", "tcp", "0.25", str(n)]
        for n in range(9)
    ]
    rows[4][HEADER.index(column)] = cell
    return "".join(separator.join(row) + "\n" for row in [HEADER, *rows])


def in_threes(source):
    lines = source.stream.readlines()
    return (b"".join(lines[start : start + 3]) for start in range(0, len(lines), 3))


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("column", ["ts", "id.resp_p", "duration"])
def test_a_cell_in_a_later_block_reads_as_it_would_as_text(monkeypatch, separator, column):
    monkeypatch.setattr(sources.Source, "pieces", in_threes)
    with_floats = [read_bytes(table(separator, column, cell)) for cell in CELLS]
    monkeypatch.setattr(Dialect, "is_plain", False)
    for cell, result in zip(CELLS, with_floats, strict=True):
        assert result == read_bytes(table(separator, column, cell)), cell


def test_later_blocks_are_read_as_floats_unless_a_cell_is_not_one(monkeypatch):
    kinds, outcome = [], TableFile.outcome
    monkeypatch.setattr(sources.Source, "pieces", in_threes)
    monkeypatch.setattr(
        TableFile, "outcome", lambda file, rows: kinds.append(rows.frame["8"].dtype) or outcome(file, rows)
    )
    assert read_bytes(table(",", "duration", "soon")).rejects == [
        (6, "zeek: duration is not a number: 'soon'")
    ]
    assert kinds == [pl.String, pl.String, pl.Float64, pl.Float64]
