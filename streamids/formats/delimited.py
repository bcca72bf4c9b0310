"""The rows of a text table, as columns. A bad row costs that row alone."""

import csv
import math
import re
from collections.abc import Container, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats.catalogue import Catalogue, split_line
from streamids.formats.headers import Header, log_name, sensor_header
from streamids.formats.limits import MAX_MESSAGE_BYTES

_MAX_LINES_IN_CELL = 20
_OPEN_QUOTE = re.compile(rb'(?:^|[\t,;| ])"(?:[^"]|"")++$')
# nfdump ends with this many lines of totals, the first being the key.
_FOOTERS = {"summary": 3, "no matching flows": 1, "no matched flows": 1}


@dataclass
class Rows:
    """Consecutive rows under one header. Columns are named by position: "0", "1"..."""

    header: Header
    frame: pl.DataFrame
    lines: NDArray[np.int64]
    causes: dict[int, str] = field(default_factory=dict)
    skipped: int = 0
    block: bytes = b""
    first_line: int = 1
    numbers: set[str] | None = None
    """Columns are text, but for those that the reader adds here: the next blocks may give them as floats."""

    def written(self, lines: list[int]) -> list[bytes | None]:
        """The bytes of these lines, for their rejects."""
        texts = self.block.split(b"\n") if lines else []
        return [texts[line - self.first_line] if self.block else None for line in lines]


class RowSplitter:
    def __init__(self, header: Header, catalogue: Catalogue) -> None:
        self._header = header
        self._catalogue = catalogue
        self._footer_lines = 0
        self._next_log: str | None = None
        self._numbers: set[str] = set()

    def split(self, blocks: Iterator[bytes], line: int) -> Iterator[Rows]:
        held = b""
        for block in blocks:
            block, held = _hold_open_quote(held + block)
            line += yield from self._split_block(block, line)
        yield from self._split_block(held, line)

    def _split_block(self, block: bytes, first_line: int) -> Generator[Rows, None, int]:
        """Returns the number of lines."""
        if not block:
            return 0
        plain = self._plain(block)
        skeleton = self._skeleton(plain)
        count = skeleton.count(b"\n")
        if skeleton == (self._row_skeleton() + b"\n") * count and not self._may_have_header(plain):
            frame, places = self._read_block(plain), np.arange(first_line, first_line + count)
            yield Rows(self._header, frame, places, block=block, first_line=first_line, numbers=self._numbers)
            return count
        self._numbers.clear()
        lines = block.split(b"\n")[:-1]
        start = 0
        while start < len(lines):
            rows, used = self._split_lines(lines, start, first_line)
            rows.first_line, rows.block = first_line + start, b"\n".join(lines[start : start + used])
            start += used
            yield rows
        return count

    def _split_lines(self, lines: list[bytes], start: int, first_line: int) -> tuple[Rows, int]:
        """Read from `start` until the header changes. Returns the rows and the number of lines used."""
        header, expected, header_mark = self._header, self._row_skeleton(), self._header_mark()
        rows = Rows(header, pl.DataFrame(), np.empty(0, np.int64))
        regular: dict[int, bytes] = {}
        irregular: dict[int, list[str]] = {}
        position = start
        for end, line, skeleton in self._with_skeletons(lines, start):
            if end < position:
                continue
            number, position = first_line + end, end + 1
            plain = skeleton == expected and len(line) <= MAX_MESSAGE_BYTES and not self._footer_lines
            if plain and header_mark not in line and not line.startswith(b"Summary"):
                regular[number] = line
                continue
            text = line.decode(errors="replace")
            if text.count('"') % 2:
                text, position = self._with_continuation(text, lines, position)
            if cells := self._irregular(text, number, rows):
                irregular[number] = cells
            if self._header is not header:
                break
        frames = [self._read_plain(b"\n".join([*regular.values(), b""]), header)]
        rows.lines = np.array([*regular, *irregular], np.int64)
        if irregular:
            frames.append(pl.DataFrame(list(irregular.values()), schema=frames[0].schema, orient="row"))
        order = np.argsort(rows.lines, kind="stable")
        rows.frame = pl.concat(frames)[order] if irregular else frames[0]
        rows.lines = rows.lines[order]
        return rows, position - start

    def _with_skeletons(self, lines: list[bytes], start: int) -> Iterator[tuple[int, bytes, bytes]]:
        # A step at a time, so that a file of many short logs is not scanned again for each of them.
        for at in range(start, len(lines), 512):
            plain = self._plain(b"\n".join(lines[at : at + 512]))
            skeletons = self._skeleton(plain).split(b"\n")
            yield from zip(range(at, at + 512), plain.split(b"\n"), skeletons, strict=False)

    def _irregular(self, text: str, number: int, rows: Rows) -> list[str] | None:
        """The cells of a line that Polars cannot be trusted with, or None if it is not a row."""
        header, width = self._header, len(self._header.columns)
        if len(text) > MAX_MESSAGE_BYTES:
            rows.causes[number] = f"the line is longer than {MAX_MESSAGE_BYTES:,} bytes"
            return None
        bare = text.strip(header.separator + ' \t\x1a"\ufeff')
        self._footer_lines = self._footer_lines or _FOOTERS.get(bare.lower(), 0)
        if not bare or (header.arff and bare[0] == "%"):
            return None
        cells = self._cells(text.lstrip("\ufeff"))
        if self._footer_lines and (len(cells) != width or not cells[-1].strip()):
            self._footer_lines -= 1
            rows.skipped += 1
            return None
        self._footer_lines = 0
        if self._header_mark().decode() in text and header.is_repeated_by(cells):
            return None
        if (len(cells) != width or self._header_mark().decode() in text or bare[0] == "#") and (
            other := sensor_header(text, self._catalogue)
        ):
            other, self._next_log = replace(other, log=self._next_log), None
            self._header = header if other == header else other
            return None
        if bare[0] == "#" and (len(cells) != width or bare.startswith(("#types", "#path"))):
            self._next_log = log_name(bare) or self._next_log
            return None
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            rows.causes[number] = f"the row has {len(cells)} fields; {width} are expected"
            return None
        return cells[:width]

    def _cells(self, text: str) -> list[str]:
        if not self._header.arff:
            return split_line(text, self._header.separator)
        try:
            quote = "'" if "'" in text else '"'
            cells = next(csv.reader([text], quotechar=quote, escapechar="\\", skipinitialspace=True))
        except csv.Error:
            return [text]
        return cells

    def _with_continuation(self, text: str, lines: list[bytes], position: int) -> tuple[str, int]:
        """Join the lines of a quoted cell, unless the quote is a stray one that would swallow good rows."""
        joined, width = text, len(self._header.columns)
        for end, line in enumerate(lines[position : position + _MAX_LINES_IN_CELL], position + 1):
            more = line.decode(errors="replace")
            if '"' not in more and len(self._cells(more)) >= width:
                break
            joined += "\n" + more
            if '"' in more and joined.count('"') % 2 == 0:
                return (joined, end) if len(self._cells(joined)) == width else (text, position)
        return text, position

    def _plain(self, block: bytes) -> bytes:
        return block.replace(b"   ", self._header.separator.encode()) if self._header.wide_gaps else block

    def _skeleton(self, block: bytes) -> bytes:
        """Only the bytes that give lines their structure."""
        kept = b'\n\r"#\xef' + self._header.separator.encode() + (b"'%{" if self._header.arff else b"")
        return block.translate(None, bytes(range(256)).translate(None, kept))

    def _row_skeleton(self) -> bytes:
        return self._header.separator.encode() * (len(self._header.columns) - 1)

    def _header_mark(self) -> bytes:
        """A column name: a line that holds it may be a header."""
        named = [
            name for name in self._header.columns if not name.startswith("unnamed") and not name[-1].isdigit()
        ]
        return max(named or self._header.columns, key=len).encode()

    def _may_have_header(self, block: bytes) -> bool:
        return self._header_mark() in block or b"Summary" in block[-65536:]

    def _read_block(self, block: bytes) -> pl.DataFrame:
        """Reading floats directly takes half the time. Text comes back if any is not a finite number."""
        if self._numbers:
            with suppress(pl.exceptions.ComputeError):
                frame = self._read_plain(block, self._header, self._numbers)
                if all(math.isfinite(frame[column].sum()) for column in self._numbers):
                    return frame
            self._numbers.clear()
        return self._read_plain(block, self._header)

    def _read_plain(self, block: bytes, header: Header, numbers: Container[str] = ()) -> pl.DataFrame:
        columns = map(str, range(len(header.columns)))
        schema = {column: pl.Float64 if column in numbers else pl.String for column in columns}
        if not block:
            return pl.DataFrame(schema=schema)
        # The leading line keeps Polars from taking the first bytes for those of a compressed file.
        return pl.read_csv(
            header.separator.join(schema).encode() + b"\n" + block,
            schema=schema,
            separator=header.separator,
            quote_char=None,
            null_values="-" if b"-" in block else None,
            encoding="utf8-lossy",
        )


def _hold_open_quote(block: bytes) -> tuple[bytes, bytes]:
    """Keep back the last lines if a quoted cell may run on into the next block."""
    if b'"' not in block[-4096:]:
        return block, b""
    tail = block.rsplit(b"\n", _MAX_LINES_IN_CELL + 1)[-_MAX_LINES_IN_CELL - 1 :]
    odd = [at for at, line in enumerate(tail) if line.count(b'"') % 2]
    held = b"\n".join(tail[odd[-1] :]) if odd and _OPEN_QUOTE.search(tail[odd[-1]]) else b""
    return block[: len(block) - len(held)], held
