"""What kind of file this is, and its content as batches of JSON texts or of table rows."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from streamids.errors import StreamidsError
from streamids.formats import json_file
from streamids.formats.catalogue import Catalogue
from streamids.formats.codecs import files as binary_files
from streamids.formats.delimited import Rows, RowSplitter
from streamids.formats.headers import MAX_COLUMNS, MAX_TITLE_LINES, Header, find_header, own_header
from streamids.formats.json_file import Texts
from streamids.formats.plain_tables import doubt_about_text
from streamids.formats.records import Reject
from streamids.formats.sources import Source, line_blocks
from streamids.formats.wrappers import is_log_line, unwrapped

_SYSLOG_LINES = 20_000
_PARQUET_CELLS = 2_000_000
_NOT_TEXT = {
    (b"\xff\xfe", b"\xfe\xff"): "it is UTF-16; save it as UTF-8",
    (b"\x0c\xa5",): "it is a binary nfdump file; print it with `nfdump -r FILE -o json`",
}


class NotRecordsError(StreamidsError):
    """A file that holds no records of any kind. In a folder it is passed over."""


def no_table(doubt: str) -> NotRecordsError:
    return NotRecordsError(f"it is neither a known format nor plainly a table: {doubt}; see --format table")


def batches(source: Source, catalogue: Catalogue) -> Iterator[Texts | Rows | Reject]:
    if source.stream is None:
        raise NotRecordsError("it is a broken link, or has just been removed")
    if (messages := binary_files.messages(source)) is not None:
        yield from messages
        return
    magic_bytes = source.opening()
    if magic_bytes.startswith(b"PAR1"):
        yield from _parquet(source)
        return
    pieces = source.pieces()
    opening, line = _after_blank_lines(pieces)
    while len(opening) < 65536 and not _is_enough(opening) and (more := next(pieces, None)):
        opening += more
    for magic, cause in _NOT_TEXT.items():
        if magic_bytes.startswith(magic):
            raise NotRecordsError(cause)
    if opening[257:262] == b"ustar":
        raise NotRecordsError("it is a tar archive; unpack it and name the folder")
    pieces = chain([opening], pieces)
    if json_file.is_spread_out(opening):
        yield from json_file.by_braces(pieces, line)
    elif json_file.has_json_lines(opening) or _is_wrapped(opening, catalogue):
        yield from json_file.by_line(pieces, line)
    elif opening[:256].count(0) > 4:
        raise NotRecordsError("it is not text in UTF-8")
    elif opening.strip():
        yield from _table(line_blocks(pieces), line, catalogue)


def _after_blank_lines(pieces: Iterator[bytes]) -> tuple[bytes, int]:
    """The first piece with any content, from the line where that starts, and the line's number."""
    line = 1
    for piece in pieces:
        text = piece.removeprefix(b"\xef\xbb\xbf")
        # A log that was truncated while open starts with as many zero bytes as it had.
        text = text.lstrip(b"\0") if text.startswith(b"\0" * 16) or not text.strip(b"\0") else text
        start = text.rfind(b"\n", 0, len(text) - len(text.lstrip())) + 1
        line += text.count(b"\n", 0, start)
        if text.strip():
            return text[start:], line
    return b"", line


def _is_enough(opening: bytes) -> bool:
    """A pipe may have given only part of the first line."""
    return b"\n" in opening.lstrip(b"[ \t\r\n")


def _is_wrapped(opening: bytes, catalogue: Catalogue) -> bool:
    """Whether lines hold records behind a prefix or in quotes. Other programs may share a syslog file."""
    lines = opening.split(b"\n", _SYSLOG_LINES)[:_SYSLOG_LINES]
    if unwrapped(lines[0], catalogue):
        return True
    # A title, or the tail of a line cut by rotation, may come first.
    tried = lines if is_log_line(lines[0]) else lines[:8]
    return any(is_log_line(line) and unwrapped(line, catalogue) for line in tried)


def _table(blocks: Iterator[bytes], first: int, catalogue: Catalogue) -> Iterator[Rows]:
    head, found = b"", None
    lines: list[str] = []
    for block in blocks:
        head += block
        lines = [line.decode(errors="replace") for line in head.split(b"\n", 2 * MAX_COLUMNS)[:-1]]
        found = find_header(lines, catalogue)
        if found or len(lines) > (MAX_COLUMNS if lines[0][:1] in "@%" else MAX_TITLE_LINES):
            break
    try:
        header, start = found or own_header(lines)
    except StreamidsError as error:
        raise NotRecordsError(str(error)) from None
    if not found and not catalogue.expects_table and (doubt := doubt_about_text(header, lines[start:])):
        raise no_table(doubt)
    rest = head.split(b"\n", start)[-1]
    yield from RowSplitter(header, catalogue).split(chain([rest], blocks), start + first)


def _parquet(source: Source) -> Iterator[Rows]:
    """A row's number stands in for its line."""
    try:
        with source.seekable() as stream:
            stream.seek(0)
            table = pl.scan_parquet(stream)
            schema = table.collect_schema()
            flat = {name: kind for name, kind in schema.items() if not kind.is_nested() and kind != pl.Binary}
            header = Header(tuple(name.strip() for name in flat), ",")
            table = table.select(
                _as_cells(pl.nth(schema.names().index(name)), kind).alias(str(position))
                for position, (name, kind) in enumerate(flat.items())
            )
            first = 1
            for frame in table.collect_batches(chunk_size=_PARQUET_CELLS // max(len(flat), 40)):
                yield Rows(header, frame, np.arange(first, first + frame.height))
                first += frame.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise StreamidsError(f"it is a damaged Parquet file: {error}") from None


def _as_cells(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if isinstance(kind, pl.Duration):
        column = column.dt.total_microseconds() / 1e6
    return column.cast(pl.String)
