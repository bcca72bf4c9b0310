"""The stored form of state: snapshots in Kafka and exported models.

    "streamids" 0x00 | version: uint16 | SHA-256 | body

The SHA-256 is of the body and, from version 3, of the version before it.
The body is one zstd frame: a uint32 length, that much JSON, then the bytes of each array in turn.
In the JSON an array stands as {"$array": [dtype, shape, start]}. All numbers are little-endian.
"""

import hashlib
import json
import math
import struct
from typing import Any

import numpy as np
import orjson
import zstandard

from streamids.errors import StreamidsError

VERSION = 3
# Far above any model that the settings allow; it stops a small file from expanding without bound.
LARGEST = 2**30

_MAGIC = b"streamids\0"
_HEADER = struct.Struct(f"<{len(_MAGIC)}sH32s")
_LENGTH = struct.Struct("<I")
_ARRAY = "$array"


def encode(tree: Any) -> bytes:
    """`tree` is nested dicts and lists of JSON values and arrays."""
    arrays: list[bytes] = []
    size = 0

    def stash(value: Any) -> Any:
        nonlocal size
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"cannot store {type(value).__name__}")
        reference = {_ARRAY: [array.dtype.str, array.shape, size]}
        arrays.append(array.tobytes())
        size += array.nbytes
        return reference

    index = orjson.dumps(tree, default=stash)
    body = zstandard.compress(b"".join([_LENGTH.pack(len(index)), index, *arrays]), level=1)
    return _HEADER.pack(_MAGIC, VERSION, _checksum(VERSION, body)) + body


def version_of(blob: bytes) -> int:
    if len(blob) < _HEADER.size or not blob.startswith(_MAGIC):
        raise StreamidsError("it is not a streamids model or snapshot")
    version: int = _HEADER.unpack_from(blob)[1]
    if version == 0:
        raise StreamidsError("it is corrupt: it has no format version")
    if version > VERSION:
        raise StreamidsError(
            f"it has format version {version} and this release reads up to {VERSION}; upgrade streamids"
        )
    return version


def decode(blob: bytes) -> Any:
    """The tree as its version wrote it. `migrations` brings an older one up to date."""
    version, body = version_of(blob), blob[_HEADER.size :]
    if _checksum(version, body) != _HEADER.unpack_from(blob)[2]:
        raise StreamidsError("it is corrupt: its checksum does not match")
    try:
        if not 0 < zstandard.frame_content_size(body) <= LARGEST:
            raise ValueError(f"it would expand past {LARGEST:,} bytes")
        return _read_body(zstandard.decompress(body))
    except (ValueError, TypeError, RecursionError, struct.error, zstandard.ZstdError) as error:
        raise StreamidsError(f"it is corrupt: {error}") from error


def _checksum(version: int, body: bytes) -> bytes:
    digest = hashlib.sha256(version.to_bytes(2, "little") if version >= 3 else b"")
    digest.update(body)
    return digest.digest()


def _read_body(body: bytes) -> Any:
    arrays_start = _LENGTH.size + _LENGTH.unpack_from(body)[0]

    def revive(value: dict[str, Any]) -> Any:
        if value.keys() != {_ARRAY} or not isinstance(value[_ARRAY], list):
            return value
        kind, shape, start = value[_ARRAY]
        return np.frombuffer(body, kind, math.prod(shape), arrays_start + start).reshape(shape).copy()

    return json.loads(body[_LENGTH.size : arrays_start], object_hook=revive)
