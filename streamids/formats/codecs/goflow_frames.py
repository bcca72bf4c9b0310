"""Where each of goflow2's Protobuf messages begins and ends, in a file or in a message that holds several.

Each has its length in front, unless version 1 wrote it. A line break follows by default.
"""

import re
from collections.abc import Iterator
from functools import cache

MAX_FLOW_BYTES = 1 << 14

_FIRST_FIELD = rb"\x08[\x01-\x04]"
_BARE = re.compile(_FIRST_FIELD)
_PREFIXED = re.compile(rb"(?:[\x80-\xff][\x01-\x7f]|[\x02-\x7f])(?=" + _FIRST_FIELD + b")")
_SEQUEL = re.compile(rb"\n?(?:\Z|" + _PREFIXED.pattern + b")")


def begins(content: bytes) -> bool:
    return bool(_BARE.match(content) or _PREFIXED.match(content))


def holds_several(message: bytes) -> bool:
    return bool(_PREFIXED.match(message)) and _cut_prefixed(message, 1)[0] != [message]


def split(pieces: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Bytes that belong to no message come as one of their own, and are rejected as such."""
    content = next(pieces, b"")
    cut = _cut_bare if _BARE.match(content) else _cut_prefixed
    for piece in pieces:
        content += piece
        messages, used = cut(content, len(content) - 3 * MAX_FLOW_BYTES)
        content = content[used:]
        yield messages
    yield cut(content, len(content))[0]


def _cut_prefixed(content: bytes, stop: int) -> tuple[list[bytes], int]:
    messages: list[bytes] = []
    at, padded = 0, content + bytes(MAX_FLOW_BYTES + 8)
    while at < stop:
        first = padded[at]
        body, end = (
            (at + 1, at + 1 + first)
            if first < 128
            else (at + 2, at + first - 126 + (padded[at + 1] & 127) * 128)
        )
        following = end + (padded[end] == 10 and padded[end + 1] != 8)
        # A length is believed at once only if another message begins where it ends.
        if padded[body] != 8 or padded[following + 1 + (padded[following] >> 7)] != 8:
            end = following = _recover(content, at, end if padded[body] == 8 else len(content), stop)
            following += padded[end] == 10 and padded[end + 1] != 8
        messages.append(content[at:end])
        at = following
    return messages, at


def _recover(content: bytes, start: int, stated_end: int, stop: int) -> int:
    """The end of a doubtful message: its stated one, or where a plausible message begins before that."""
    end = min(stated_end, len(content), max(stop, start + MAX_FLOW_BYTES))
    at = start + 1
    while prefix := _PREFIXED.search(content, at, end + 4):
        low, *high = prefix[0]
        after = prefix.end() + (low & 127) + sum(high) * 128
        if after <= len(content) and _SEQUEL.match(content, after):
            return min(prefix.start(), end)
        at = prefix.start() + 1
    return end


def _cut_bare(content: bytes, stop: int) -> tuple[list[bytes], int]:
    messages, at = [], 0
    while at < stop:
        whole = _bare_message().match(content, at, at + MAX_FLOW_BYTES)
        end = whole.end() if whole else at
        following = end + (content[end : end + 1] == b"\n")
        if not (whole and (following == len(content) or _BARE.match(content, following))):
            later = _BARE.search(content, at + 1)
            end = following = later.start() if later else len(content)
        messages.append(content[at:end])
        at = following
    return messages, at


@cache
def _bare_message() -> re.Pattern[bytes]:
    """A message lasts until field 1 comes again. A line break would be field 1 too."""

    def tag(wire_type: int) -> bytes:
        short, long = (re.escape(bytes(range(low + wire_type, low + 112, 8))) for low in (16, 128))
        return b"(?:[%s]|[%s%s]%s)" % (
            short,
            long,
            re.escape(bytes([240 + wire_type, 248 + wire_type])),
            varint,
        )

    varint = rb"[\x80-\xff]*+."
    contents = b"|".join(re.escape(bytes([size])) + b".{%d}" % size for size in range(128))
    return re.compile(b"%s(?:%s%s|%s(?:%s))*+" % (_FIRST_FIELD, tag(0), varint, tag(2), contents), re.S)
