"""Avro container files. Their blocks are unpacked here, as fastavro sets no limit and stops at damage."""

import bz2
import io
import lzma
import zlib
from collections.abc import Callable, Iterator

import zstandard

from streamids.errors import StreamidsError
from streamids.extras import needs_extra
from streamids.formats.codecs.avro import AvroSchema
from streamids.formats.shapes import Unusable

with needs_extra("avro"):
    import cramjam
    from fastavro import schemaless_reader

MAX_BLOCK_BYTES = 64 << 20

_TOO_LARGE = f"an Avro block holds more than {MAX_BLOCK_BYTES >> 20} MiB, which is the limit"
_MAGIC_BYTES, _SYNC_BYTES = 4, 16


def _snappy(packed: bytes, limit: int) -> bytes:
    if cramjam.snappy.decompress_raw_len(packed[:-4]) >= limit:
        raise Unusable(_TOO_LARGE)
    content = bytes(cramjam.snappy.decompress_raw(packed[:-4]))
    if zlib.crc32(content).to_bytes(4) != packed[-4:]:
        raise ValueError("wrong checksum")
    return content


_DECOMPRESSORS: dict[bytes, Callable[[bytes, int], bytes]] = {
    b"null": lambda packed, _: packed,
    b"deflate": lambda packed, limit: zlib.decompressobj(-15).decompress(packed, limit),
    b"bzip2": lambda packed, limit: bz2.BZ2Decompressor().decompress(packed, limit),
    b"xz": lambda packed, limit: lzma.LZMADecompressor(memlimit=4 * limit).decompress(packed, limit),
    b"zstandard": lambda packed, limit: zstandard.ZstdDecompressor().stream_reader(packed).read(limit),
    b"snappy": _snappy,
}
_DAMAGE = (EOFError, OSError, ValueError, IndexError, zlib.error, lzma.LZMAError, zstandard.ZstdError)


def records(pieces: Iterator[bytes]) -> Iterator[bytes | Unusable]:
    """Records have no boundaries inside a block, so a damaged one costs the rest of its block."""
    stream = io.BytesIO(next(pieces))
    stream.seek(_MAGIC_BYTES)
    try:
        header: dict[str, bytes] = schemaless_reader(stream, {"type": "map", "values": "bytes"})  # type: ignore[assignment]
        schema = AvroSchema(header["avro.schema"])
    except Unusable as error:
        raise StreamidsError(str(error)) from None
    except (*_DAMAGE, KeyError, OverflowError):
        raise StreamidsError("it is an Avro file with a damaged header") from None
    if (codec := header.get("avro.codec", b"null")) not in _DECOMPRESSORS:
        raise StreamidsError(
            f"it is an Avro file with an unknown compression, {codec.decode('latin-1')[:20]!r}"
        )
    sync = stream.read(_SYNC_BYTES).ljust(_SYNC_BYTES)
    for block in _blocks(stream.read(), pieces, sync):
        try:
            yield from _read_block(block, schema, _DECOMPRESSORS[codec])
        except Unusable as error:
            yield error


def _blocks(rest: bytes, pieces: Iterator[bytes], sync: bytes) -> Iterator[bytes]:
    piece: bytes | None = b""
    while piece is not None:
        *blocks, rest = (rest + piece).split(sync)
        yield from blocks
        if len(rest) > MAX_BLOCK_BYTES:
            raise StreamidsError(_TOO_LARGE)
        piece = next(pieces, None)
    if rest:
        yield rest


def _read_block(
    block: bytes, schema: AvroSchema, decompress: Callable[[bytes, int], bytes]
) -> Iterator[bytes]:
    stream = io.BytesIO(block)
    try:
        count: int = schemaless_reader(stream, "long")  # type: ignore[assignment]
        size: int = schemaless_reader(stream, "long")  # type: ignore[assignment]
        content = decompress(stream.read(size), MAX_BLOCK_BYTES + 1)
    except (*_DAMAGE, OverflowError, cramjam.DecompressionError):
        raise Unusable("an Avro block is cut off or damaged, and its records are lost") from None
    if len(content) > MAX_BLOCK_BYTES:
        raise Unusable(_TOO_LARGE)
    unpacked = io.BytesIO(content)
    for done in range(count):
        try:
            yield schema.read(unpacked)
        except Unusable as error:
            raise Unusable(f"{error}; the last {count - done:,} of its block are lost") from None
    if unpacked.read(1) or stream.read(1):
        raise Unusable("an Avro block has bytes left over after its records, so it is damaged")
