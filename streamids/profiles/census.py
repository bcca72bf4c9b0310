"""What findings must know of a whole site when its hosts are spread over several partitions.

Each partition's search leaves a few small tables, such as how many of its hosts reach each peer. The others
add them to their own.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field

import orjson
import polars as pl

Census = dict[tuple[str, str], pl.DataFrame]
"""One partition's tables, by site and name. Rows are sorted, so the same facts give equal frames."""


@dataclass(frozen=True)
class WholeSite:
    site: str = ""
    others: Sequence[Census] | None = None
    """None if one partition holds every host."""
    partition: int = 0
    own: Census = field(default_factory=dict)
    clock: int = 0
    """Which of the site's profiles, where its sensors' clocks are weeks apart."""

    def rows(self, table: str, own: pl.DataFrame) -> pl.DataFrame:
        """Notes this partition's rows of a table, and returns those of all partitions."""
        if self.others is None:
            return own
        key = self.site, f"{table} {self.clock}"
        if own.height:
            self.own[key] = own.cast({pl.Categorical: pl.String}).sort(own.columns)
        return pl.concat([own, *(each[key].cast(own.schema) for each in self.others if key in each)])

    def hosts(self, table: str, rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
        """How many of the site's clients have each key in their rows."""
        own = rows.select("client", *keys).unique().group_by(keys).len("hosts")
        return self.rows(table, own).group_by(keys).sum()


def encode(census: Census) -> bytes:
    """A line of JSON that lists the tables, then an Arrow IPC stream for each."""
    streams = [frame.write_ipc_stream(None, compression="zstd").getvalue() for frame in census.values()]
    listed = [(*key, len(stream)) for key, stream in zip(census, streams, strict=True)]
    return b"".join([orjson.dumps(listed), b"\n", *streams])


def decode(message: bytes) -> Census:
    body = io.BytesIO(message)
    listed = orjson.loads(body.readline())
    return {(site, table): pl.read_ipc_stream(body.read(size)) for site, table, size in listed}
