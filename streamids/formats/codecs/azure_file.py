"""Azure's PT1H.json: an hour of records in one JSON object, which is too large to be read whole."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from streamids.errors import StreamidsError
from streamids.formats.sensors import azure
from streamids.formats.shapes import Unusable

MAX_RECORD_BYTES = 64 << 20

_LIST = rb'\{\s*"records"\s*:\s*\[\s*'
_RECORD = rb'\{\s*"time"\s*:'
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*" + _LIST + _RECORD)
_BETWEEN = re.compile(rf"[\s,\]}}]*(?:{_LIST.decode()})?")


def begins(opening: bytes) -> bool:
    return bool(_OPENING.match(opening)) and b'FlowEvent"' in opening


def records(pieces: Iterator[bytes]) -> Iterator[bytes | Unusable]:
    rest = next(pieces)
    rest, piece = rest[rest.index(b"[") + 1 :].lstrip(), b""
    while True:
        rest += piece
        starts = [0, *(found.start() for found in re.finditer(_RECORD, rest) if found.start())]
        for start, end in pairwise(starts):
            yield from _flows(rest[start:end])
        rest = rest[starts[-1] :]
        if len(rest) > MAX_RECORD_BYTES:
            raise StreamidsError(
                f"one of its records is over {MAX_RECORD_BYTES >> 20} MiB, which is the limit"
            )
        if not (piece := next(pieces, b"")):
            yield from _flows(rest)
            return


def _flows(content: bytes) -> Iterator[bytes | Unusable]:
    text = content.decode(errors="replace")
    try:
        record, end = json.JSONDecoder().raw_decode(text)
        yield from azure.records(record) or ()
    except (ValueError, TypeError, RecursionError):
        end = 0
    if not _BETWEEN.fullmatch(text, end):
        yield Unusable(f"an Azure record is cut off or is not valid JSON, near {text[end : end + 50]!r}")
