"""A decoded Avro or Protobuf record, as the JSON that a sensor would have sent."""

import ipaddress
from decimal import Decimal
from typing import Any

import orjson


def as_message(record: Any) -> bytes:
    """A schema may be a plain string, which then holds the message."""
    if isinstance(record, str | bytes):
        return record.encode() if isinstance(record, str) else record
    return orjson.dumps(record, default=_plain, option=orjson.OPT_NON_STR_KEYS)


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return str(ipaddress.ip_address(value)) if len(value) in (4, 16) else value.decode(errors="replace")
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError
