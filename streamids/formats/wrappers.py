"""A record inside text: behind the prefix of syslog or Logstash, or quoted as one JSON string."""

import re
from typing import NamedTuple

import orjson

from streamids.formats.catalogue import Catalogue

ZEEK_HEADERS = tuple(
    b"#separator #set_separator #empty_field #unset_field #path #open #fields #types #close".split()
)

_MAX_PREFIX_BYTES = 2048
_MAX_PREFIX_WORDS = 24
# Logstash may put its host, as an object, before the record.
_OBJECT = re.compile(rb'(?:\{[^{}]{0,256}\} +)?(\{\s*")')
# Fluent Bit's `tag: [time, {...}]`.
_TAGGED_PAIR = re.compile(rb"[\w.-]+: \[[\d.]+, ")
# A syslog priority, or a time as syslog, Logstash, CloudWatch's export and container runtimes write it.
_LOG_LINE = re.compile(
    rb"(?:\d+ )?<\d{1,3}>|\[?(?:[A-Z][a-z]{2} +\d+ |\d{4}-\d\d-\d\d[T ])\d\d:\d\d:\d\d\S* "
)
_NOT_ONE_LINE = re.compile("[\0-\x08\n\ufffd]")
_WORD = re.compile(rb"\S+ +")


class Unwrapped(NamedTuple):
    record: bytes
    prefix: str = ""
    """It may hold the name of the log."""


def unwrapped(message: bytes, catalogue: Catalogue) -> Unwrapped | None:
    """None if the message has no such wrapper."""
    if message[:1] == b"{":
        return None
    text = message.strip(b" \r\n\0").removeprefix(b"\xef\xbb\xbf")
    if text[:1] == text[-1:] == b'"':
        try:
            return Unwrapped(orjson.loads(text).encode())
        except orjson.JSONDecodeError:
            return None
    # rsyslog writes a line break as #012.
    text = text.removesuffix(b"]" if _TAGGED_PAIR.match(text) else b"#012")
    start = _OBJECT.search(text, 0, _MAX_PREFIX_BYTES) if text[-1:] == b"}" else None
    if start and (prefix := text[: start.start(1)].decode(errors="replace")).strip():
        # With --fields, this may be a row whose last cell is JSON.
        is_row = catalogue.settings.fields and _is_row(text, catalogue)
        return None if is_row or _NOT_ONE_LINE.search(prefix) else Unwrapped(text[start.start(1) :], prefix)
    return _prefixed_line(text, catalogue) if is_log_line(text) else None


def is_log_line(text: bytes) -> bool:
    return bool(_LOG_LINE.match(text))


def _prefixed_line(text: bytes, catalogue: Catalogue) -> Unwrapped | None:
    """Nothing marks where such a prefix ends, so words are dropped until a known kind of line is left."""
    if b"\n" in text or _is_row(text, catalogue):
        return None
    # rsyslog writes a tab as #011.
    text, start = text.replace(b"#011", b"\t"), 0
    for _ in range(_MAX_PREFIX_WORDS):
        if not (word := _WORD.match(text, start, _MAX_PREFIX_BYTES)):
            break
        start = word.end()
        # Every kind of line that is known by its shape starts with a digit.
        may_be_row = text[start : start + 1].isdigit() or catalogue.settings.fields
        if text.startswith(ZEEK_HEADERS, start) or (may_be_row and _is_row(text[start:], catalogue)):
            return Unwrapped(text[start:], text[:start].decode(errors="replace"))
    return None


def _is_row(text: bytes, catalogue: Catalogue) -> bool:
    return catalogue.headerless(text.decode(errors="replace")) is not None
