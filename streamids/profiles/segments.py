"""A table as segments of rows that never change, so that each is stored only once."""

import hashlib
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from streamids.errors import StreamidsError
from streamids.profiles.tables import stored

_SEGMENTS_WHEN_FULL = 8
_MOST_PENDING_FRAMES = 256


class Parquet(NamedTuple):
    name: str
    data: bytes


class Segment:
    def __init__(self, rows: pl.DataFrame, parquet: Parquet | None = None) -> None:
        self.rows, self.parquet = rows, parquet

    def saved(self, schema: pl.Schema) -> Parquet:
        """Encoded when first needed, as many segments are rolled up before any snapshot."""
        if self.parquet is None:
            sink = io.BytesIO()
            stored(self.rows, schema).write_parquet(sink, compression_level=1, statistics=False)
            self.parquet = Parquet(hashlib.sha256(sink.getvalue()).hexdigest()[:32], sink.getvalue())
        return self.parquet


class SegmentedTable:
    """Its lists are replaced and never changed, so a shallow copy can be read by another thread."""

    def __init__(
        self,
        schema: pl.Schema,
        rows_of: Callable[[pl.DataFrame], pl.LazyFrame],
        text: pl.Categorical,
        most_rows: int,
    ) -> None:
        """It is meant to hold `most_rows` open ones, and as many closed."""
        self._schema, self._coded, self._rows_of = schema, _coded(schema, text), rows_of
        self.most_rows = most_rows
        self._segment_rows = most_rows // _SEGMENTS_WHEN_FULL
        self.closed: list[Segment] = []
        self.open: list[Segment] = []
        self._unsealed = self._coded.to_frame()
        self._pending: list[pl.DataFrame] = []
        self._pending_rows = 0

    @property
    def open_rows(self) -> int:
        return row_count(self.open) + self._unsealed.height + self._pending_rows

    def add(self, activity: pl.DataFrame) -> None:
        self._pending = [*self._pending, activity]
        self._pending_rows += activity.height
        is_full = self._unsealed.height + self._pending_rows >= self._segment_rows
        if is_full or len(self._pending) >= _MOST_PENDING_FRAMES:
            self._settle()

    def split(self, rows: pl.DataFrame) -> list[Segment]:
        coded = stored(rows, self._coded)
        return [Segment(part) for part in coded.iter_slices(self._segment_rows)]

    def rows_in(self, segments: Iterable[Segment]) -> pl.DataFrame:
        return pl.concat([self._coded.to_frame(), *(each.rows for each in segments)])

    def read(self) -> pl.DataFrame:
        """Every row, in order of arrival."""
        self._settle()
        return self.rows_in([*self.closed, *self.open, Segment(self._unsealed)])

    def take_oldest_open(self) -> pl.DataFrame:
        """Takes out the half that is to be closed."""
        half = max(len(self.open) - _SEGMENTS_WHEN_FULL // 2, 1)
        oldest, self.open = self.open[:half], self.open[half:]
        return self.rows_in(oldest)

    def keep(self, wanted: pl.Series) -> None:
        """`wanted` has a value for each row that `read` gives."""
        kept: list[list[Segment]] = [[], []]
        for place, segment in enumerate(self.closed + self.open):
            own, wanted = wanted.head(segment.rows.height), wanted.slice(segment.rows.height)
            left = [segment] if own.all() else self.split(segment.rows.filter(own))
            kept[place >= len(self.closed)] += left
        (self.closed, self.open), self._unsealed = kept, self._unsealed.filter(wanted)

    def recode(self, text: pl.Categorical) -> None:
        self._coded = coded = _coded(self._schema, text)
        self.closed, self.open = (
            [Segment(each.rows.cast(coded), each.parquet) for each in segments]
            for segments in (self.closed, self.open)
        )
        self._unsealed = self._unsealed.cast(coded)

    def parts(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The closed rows, and all others."""
        self._settle()
        return self.rows_in(self.closed), self.rows_in([*self.open, Segment(self._unsealed)])

    def put_before(self, closed: pl.DataFrame, still_open: pl.DataFrame) -> None:
        self.closed, self.open = self.split(closed) + self.closed, self.split(still_open) + self.open

    def dump(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        self._settle()
        parts = {"closed": self.closed, "open": self.open, "unsealed": [Segment(self._unsealed)]}
        listed = {
            part: [(each.saved(self._schema).name, each.rows.height) for each in segments]
            for part, segments in parts.items()
        }
        return listed, dict(each.saved(self._schema) for segments in parts.values() for each in segments)

    def restore(self, listed: Mapping[str, Sequence[Sequence[Any]]], data: Mapping[str, bytes]) -> None:
        def segment(name: str) -> Segment:
            if name not in data:
                raise StreamidsError(f"the profile segment {name} is missing")
            return Segment(
                pl.read_parquet(io.BytesIO(data[name])).cast(self._coded), Parquet(name, data[name])
            )

        self.closed, self.open, [unsealed] = (
            [segment(name) for name, _ in listed[part]] for part in ("closed", "open", "unsealed")
        )
        self._unsealed = unsealed.rows

    def _settle(self) -> None:
        """Converting costs about the same for one row as for thousands, so it waits until it is needed."""
        if not self._pending:
            return
        new = stored(self._rows_of(pl.concat(self._pending, rechunk=True)), self._coded)
        self._unsealed, self._pending, self._pending_rows = pl.concat([self._unsealed, new]), [], 0
        while self._unsealed.height >= self._segment_rows:
            self.open = [*self.open, Segment(self._unsealed.head(self._segment_rows).rechunk())]
            self._unsealed = self._unsealed.slice(self._segment_rows)


def row_count(segments: Iterable[Segment]) -> int:
    return sum(segment.rows.height for segment in segments)


def _coded(schema: pl.Schema, text: pl.Categorical) -> pl.Schema:
    """With a number in place of each text."""
    kinds = {pl.String(): text, pl.List(pl.String()): pl.List(text)}
    return pl.Schema({name: kinds.get(kind, kind) for name, kind in schema.items()})
