"""The records of a JSON file: one to a line, or pretty-printed, or in an array."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from streamids.formats.limits import MAX_BATCH_BYTES, MAX_MESSAGE_BYTES
from streamids.formats.sources import line_blocks


@dataclass(frozen=True)
class Texts:
    """Records that are still bytes, with the line on which each starts."""

    values: list[bytes]
    lines: Sequence[int]


def _balanced(depth: int) -> bytes:
    inner = b"|" + _balanced(depth - 1) if depth else b""
    return rb'\{(?:[^"{}]++|"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"' + inner + rb")*+\}"


_OBJECT = re.compile(_balanced(12))
# nfdump puts a remark inside an empty array.
_BETWEEN = re.compile(rb"(?:[\s,\[\]]++|No match(?:ing|ed) flows)*+")
_SEAM = re.compile(rb"\},? ?\{")
_FIRST_BRACE = re.compile(rb"[\s,\[\]]{0,64}?(\n[ \t]{0,64})\{")
_SPREAD_OUT = re.compile(
    rb'\s*(\[\s*(?:[{\]]|No match)|\{[ \t\r]*\n|\{[^\n]*[,{\[][ \t\r]*\n[ \t]+"|\{[^\n]*\} ?\{")'
)


def is_spread_out(opening: bytes) -> bool:
    return bool(_SPREAD_OUT.match(opening[:65536]))


def has_json_lines(opening: bytes) -> bool:
    """A title, or the tail of a line cut by rotation, may come before the first record."""
    return bool(re.search(rb'^[ \t]*\{\s*"', b"\n".join(opening[:65536].lstrip().split(b"\n", 8)[:8]), re.M))


def by_line(pieces: Iterator[bytes], first: int = 1) -> Iterator[Texts]:
    for block in line_blocks(pieces, MAX_BATCH_BYTES):
        values = block.split(b"\n")[:-1]
        lines: Sequence[int] = range(first, first + len(values))
        first += len(values)
        if not all(values) or any(map(bytes.isspace, values)):
            lines = [line for line, value in zip(lines, values, strict=True) if value.strip()]
            values = [value for value in values if value.strip()]
        if values:
            yield Texts(values, lines)


def by_braces(pieces: Iterator[bytes], line: int = 1) -> Iterator[Texts]:
    """After a damaged record, reading goes on at the next brace that is indented no further than its own."""
    text, piece = b"", next(pieces, None)
    while piece is not None:
        text += piece
        regular = _regular(text, line)
        if regular:
            texts, text, line = regular
            yield texts
        values, lines, position = [], [], 0
        for start, end in _spans(text, final=not piece):
            line += text.count(b"\n", position, start)
            values.append(text[start:end])
            lines.append(line)
            line += text.count(b"\n", start, end)
            position = end
        text = text[position:]
        if not text.strip() and len(text) > MAX_MESSAGE_BYTES:
            text, line = b"", line + text.count(b"\n")
        if values:
            yield Texts(values, lines)
        piece = next(pieces, b"") if piece else None


def objects(text: bytes) -> Iterator[bytes]:
    """The objects of a text that is all in memory."""
    return (text[start:end] for start, end in _spans(text, final=True))


def _regular(text: bytes, line: int) -> tuple[Texts, bytes, int] | None:
    """The quick way, for records that all open and close on lines of their own. The last is left over."""
    opening = _FIRST_BRACE.match(text)
    if not opening:
        return None
    opener, closer = opening[1] + b"{", opening[1] + b"}"
    before, *parts, last = text.split(opener)
    values = [b"{" + part.rstrip(b",\r") for part in parts]
    if not parts or text.count(closer, 0, len(text) - len(last)) != len(parts):
        return None
    if not all(value.endswith(closer) for value in values):
        return None
    first = line + before.count(b"\n") + 1
    *lines, following = accumulate((part.count(b"\n") + 1 for part in parts), initial=first)
    return Texts(values, lines), opener + last, following - 1


def _spans(text: bytes, final: bool) -> Iterator[tuple[int, int]]:
    position = 0
    # By indent, how far there is no next record. A run of damaged ones must not search that far each time.
    searched: dict[int, int] = {}
    while (start := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        margin = text[max(position, start - 64) : start].rpartition(b"\n")
        indent = len(margin[2]) if margin[1] or not position else 0
        is_batch = text.find(b'"logEvents"', start, start + 4096) >= 0
        limit = min(len(text), start + (MAX_BATCH_BYTES if is_batch else MAX_MESSAGE_BYTES) + 1)
        whole = _OBJECT.match(text, start, limit)
        end = whole.end() if whole else limit
        following = _next_record(indent).search(text, max(start, searched.get(indent, 0)), end)
        searched[indent] = 0 if following else max(end - indent - 1, searched.get(indent, 0))
        if following:
            whole = _OBJECT.match(text, start, following.start())
            position = whole.end() if whole else following.start()
        elif whole:
            position = whole.end()
        elif final or limit < len(text):
            seam = _SEAM.search(text, start, limit)
            position = seam.start() + 1 if seam else limit
        else:
            return
        yield start, position


@cache
def _next_record(indent: int) -> re.Pattern[bytes]:
    return re.compile(rb"\n[ \t]{0,%d}\{" % indent)
