"""A table as a list of compressed segments that never change, so each is stored only once."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from streamids.profiles.activity import from_arrow, to_arrow
from streamids.profiles.tables import stored


class Segment(NamedTuple):
    name: str
    rows: int
    data: bytes

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Segment":
        data = to_arrow(frame)
        return cls(hashlib.sha256(data).hexdigest()[:32], frame.height, data)


def segments_of(rows: pl.DataFrame, schema: pl.Schema, most_rows: int) -> list[Segment]:
    return [Segment.of(stored(part, schema)) for part in rows.iter_slices(most_rows)]


def row_count(segments: Iterable[Segment]) -> int:
    return sum(segment.rows for segment in segments)


def frames(segments: Iterable[Segment]) -> Iterator[pl.DataFrame]:
    return (from_arrow(segment.data) for segment in segments)


def categorical(parts: Iterable[pl.DataFrame], schema: pl.Schema, text: pl.Categorical) -> pl.DataFrame:
    """One frame, with a number in place of each text."""
    kinds = {pl.String(): text, pl.List(pl.String()): pl.List(text)}
    coded = pl.Schema({name: kinds.get(kind, kind) for name, kind in schema.items()})
    return pl.concat([coded.to_frame(), *(part.cast(coded) for part in parts)])
