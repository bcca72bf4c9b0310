"""Files that are not lines or tables, as the messages that a shipper would make of them."""

from collections.abc import Iterator

from streamids.formats.codecs import azure_file, goflow_frames, pcap_file
from streamids.formats.json_file import Texts
from streamids.formats.records import Reject
from streamids.formats.shapes import Unusable
from streamids.formats.sources import BLOCK_BYTES, Source


def messages(source: Source) -> Iterator[Texts | Reject] | None:
    """None for a file of another kind. A record's number stands in for its line."""
    opening = source.opening(4096)
    if goflow_frames.begins(opening):
        return _numbered(goflow_frames.split(source.pieces()))
    if opening.startswith(b"Obj\x01"):
        from streamids.formats.codecs import avro_file

        return _numbered(_batched(avro_file.records(source.pieces())))
    if pcap_file.begins(opening):
        return _numbered(_batched(pcap_file.records(source)))
    if azure_file.begins(opening):
        return _numbered(_batched(azure_file.records(source.pieces())))
    return None


def _batched(records: Iterator[bytes | Unusable]) -> Iterator[list[bytes] | Unusable]:
    batch, size = [], 0
    for record in records:
        if isinstance(record, bytes):
            batch.append(record)
            size += len(record) + 1
        if isinstance(record, Unusable) or size >= BLOCK_BYTES:
            yield batch
            batch, size = [], 0
        if isinstance(record, Unusable):
            yield record
    yield batch


def _numbered(batches: Iterator[list[bytes] | Unusable]) -> Iterator[Texts | Reject]:
    number = 1
    for batch in batches:
        if isinstance(batch, Unusable):
            yield Reject(number, str(batch), None)
            number += 1
        elif batch:
            yield Texts(batch, range(number, number + len(batch)))
            number += len(batch)
