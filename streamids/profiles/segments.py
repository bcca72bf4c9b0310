"""A table as a list of Parquet segments that never change, so each is stored only once."""

import hashlib
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from streamids.profiles.tables import stored


class Segment(NamedTuple):
    name: str
    rows: int
    data: bytes

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Segment":
        sink = io.BytesIO()
        frame.write_parquet(sink, compression="zstd", compression_level=1, statistics=False)
        data = sink.getvalue()
        return cls(hashlib.sha256(data).hexdigest()[:32], frame.height, data)


def segments_of(rows: pl.DataFrame, schema: pl.Schema, most_rows: int) -> list[Segment]:
    return [Segment.of(stored(part, schema)) for part in rows.iter_slices(most_rows)]


def row_count(segments: Iterable[Segment]) -> int:
    return sum(segment.rows for segment in segments)


def frames(segments: Iterable[Segment]) -> Iterator[pl.DataFrame]:
    return (pl.read_parquet(io.BytesIO(segment.data)) for segment in segments)


def categorical(parts: Iterable[pl.DataFrame], schema: pl.Schema, text: pl.Categorical) -> pl.DataFrame:
    """One frame, with a number in place of each text."""
    kinds = {pl.String(): text, pl.List(pl.String()): pl.List(text)}
    coded = pl.Schema({name: kinds.get(kind, kind) for name, kind in schema.items()})
    return pl.concat([coded.to_frame(), *(part.cast(coded) for part in parts)])
