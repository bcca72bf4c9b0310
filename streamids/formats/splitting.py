"""Messages that hold many records: lines, arrays, CloudWatch's batches, and any of those in gzip."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec
import orjson

from streamids.formats import json_file
from streamids.formats.catalogue import Catalogue
from streamids.formats.codecs import goflow_frames
from streamids.formats.codecs.messages import parts
from streamids.formats.limits import MAX_BATCH_BYTES, MAX_RECORDS
from streamids.formats.sensors import azure
from streamids.formats.shapes import Unusable
from streamids.formats.wrappers import unwrapped

_LINES_TRIED = 20
_LINE = re.compile(rb"\S[^\n]*")
_SEAM = re.compile(rb'\}\s*\{\s*"')
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])


def _cloudwatch(batch: dict[str, Any]) -> list[bytes] | None:
    """Each event is an envelope around its line. A control message only tests the subscription."""
    events = batch.get("logEvents")
    if type(events) is not list:
        return None
    return [] if batch.get("messageType") == "CONTROL_MESSAGE" else _limited(map(msgspec.json.encode, events))


# Objects that hold records, each with a key that shows it without parsing.
_BATCHES: dict[bytes, Callable[[dict[str, Any]], list[bytes] | None]] = {
    b'"logEvents"': _cloudwatch,
    b'"flowTuples"': azure.records,
}


def records_in(message: bytes, catalogue: Catalogue) -> list[bytes]:
    """The message itself, if it holds one record or cannot be taken apart. Raises Unusable past a limit."""
    if message.startswith(b"\x1f\x8b"):
        message = _decompressed(message)
    if goflow_frames.begins(message):
        return _limited(parts(message)) if goflow_frames.holds_several(message) else [message]
    text = message.removeprefix(b"\xef\xbb\xbf").strip()
    if text[:1] == b'"' and (quoted := unwrapped(text, catalogue)):
        text = quoted.record.strip()
    records = _limited(_records(text, catalogue))
    return [message] if records == [text] else records


def _limited(records: Iterable[bytes]) -> list[bytes]:
    found = list(islice(records, MAX_RECORDS + 1))
    if len(found) > MAX_RECORDS:
        raise Unusable(f"the message holds more than {MAX_RECORDS:,} records, which is the limit")
    return found


def _decompressed(message: bytes) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(message)).read(MAX_BATCH_BYTES + 1)
    except (EOFError, OSError, zlib.error) as error:
        raise Unusable(f"the message is damaged gzip: {error}") from None
    if len(content) > MAX_BATCH_BYTES:
        raise Unusable(f"the message decompresses to more than {MAX_BATCH_BYTES:,} bytes, which is the limit")
    return content


def _records(text: bytes, catalogue: Catalogue) -> Iterator[bytes]:
    for line in _lines(text, catalogue):
        for value in _values(line):
            yield from _members(value)


def _lines(text: bytes, catalogue: Catalogue) -> Iterable[bytes]:
    """Pretty-printed JSON has lines too, and prose would give a reject for each."""
    if b"\n" not in text or _is_json(text) or (text[:1] == b"{" and json_file.is_spread_out(text)):
        return [text]
    for match in islice(_LINE.finditer(text), _LINES_TRIED):
        line = match[0].rstrip()
        whole = line[:1] in b"{[" and text[match.start() - 1 : match.start()] in b"\n" and _is_json(line)
        if whole or unwrapped(line, catalogue) or catalogue.headerless(line.decode(errors="replace")):
            return (match[0].rstrip(b"\r") for match in _LINE.finditer(text))
    return [text]


def _values(text: bytes) -> Iterable[bytes]:
    """The items of an array, or objects that follow one another."""
    if text[:1] == b"[":
        try:
            items = _ARRAY.decode(text)
        except (ValueError, RecursionError):
            return [text]
        holds_records = not items or any(bytes(item)[:1] in b'{"' for item in items[:_LINES_TRIED])
        return map(bytes, items) if holds_records else [text]
    if text[:1] == b"{" and _SEAM.search(text) and not _is_json(text):
        return json_file.objects(text)
    return [text]


def _members(value: bytes) -> list[bytes]:
    for key, members in _BATCHES.items():
        if key in value and value[:1] == b"{":
            try:
                found = members(orjson.loads(value))
            except (orjson.JSONDecodeError, RecursionError):
                break
            if found is not None:
                return found
    return [value]


def _is_json(text: bytes) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True
