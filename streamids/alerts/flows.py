"""The columns that alerts are made from, whatever the layout."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.alerts.fields import MAX_TEXT, PORTED_PROTOCOLS
from streamids.alerts.groups import Places, group, mix
from streamids.alerts.scored import Scored
from streamids.formats.records import FLOW, RECORD_COLUMNS
from streamids.formats.row_picking import gather, row_numbers

_PROBE_PACKETS = 3
_TABLE_CATEGORIES = 3


class Attribute:
    """A value made of some columns. All rows get a hash; `names` gives text for some."""

    def __init__(self, parts: Sequence[pl.Series], size: int, join: Callable[[list[str]], str] = " ".join):
        self._parts, self._join = [part for part in parts if part.null_count() < size], join
        self.hashes = mix(np.zeros(size, np.uint64), *(part.hash().to_numpy() for part in self._parts))
        self.known = np.full(size, any(not part.has_nulls() for part in self._parts))
        for part in () if self.known.all() else self._parts:
            self.known |= part.is_not_null().to_numpy()

    def names(self, rows: Places) -> list[str]:
        numbers = row_numbers(rows)
        values = zip(*(part[numbers].to_list() for part in self._parts), strict=True)
        return [self._join([str(each) for each in row if each is not None])[:MAX_TEXT] for row in values]

    def values(self, rows: Places) -> list[str | None]:
        """Like `names`, with None where the value is not known."""
        known = self.known[rows]
        names = iter(self.names(rows[known]) if known.any() else ())
        return [next(names) if each else None for each in known.tolist()]


class Flows:
    """Some records of a batch. The reply that a one-way sensor logs apart is turned to match its call."""

    def __init__(self, scored: Scored, rows: Places) -> None:
        self.addressed = scored.layout == FLOW.name
        frame = scored.frame
        if not self.addressed:  # a table can be very wide, and its numbers are not needed here
            frame = frame[:, [name for name, kind in frame.schema.items() if kind != pl.Float64]]
        self.records = records = gather(frame, rows)
        self.size = len(rows)
        self.turned = _turned(records) if self.addressed else records[["likely_class"]]
        self.source, self.target = self._attribute("src_ip"), self._attribute("dst_ip")
        self.direction, self.likely_class = self._attribute("direction"), self._attribute("likely_class")
        self.sent, self.received = self._numbers("src_bytes"), self._numbers("dst_bytes")
        self.inbound = self.unanswered = self.reply = np.zeros(self.size, bool)
        if self.addressed:
            self.service_parts = [self.turned["protocol"], self.turned.select(_PORT).to_series()]
            self._by_direction = group(self.direction.hashes)
            self._directions = self.direction.values(self._by_direction.first)
            self.reply = records["reply"].to_numpy()
            self.inbound = self.go(["inbound"])
            self.unanswered = records["failed"].to_numpy() | (
                self.inbound & ~self.reply & self._got_no_reply()
            )
        else:
            self.service_parts = _categories(records)
        self.service = Attribute(self.service_parts, self.size, "/".join if self.addressed else " ".join)
        """`tcp/443` or `icmp`; for a table, the record's first few categories."""
        self.category = self.service if self.addressed else Attribute(self.service_parts[:1], self.size)

    def go(self, directions: Sequence[str | None]) -> NDArray[np.bool_]:
        if not self.addressed:
            return np.zeros(self.size, bool)
        return np.array([name in directions for name in self._directions], bool)[self._by_direction.of_row]

    def _got_no_reply(self) -> NDArray[np.bool_]:
        """Also stray packets that open no connection. A one-way record can only tell by its size."""
        sent, received = self._numbers("src_packets"), self._numbers("dst_packets")
        one_way = np.isnan(received) & np.isnan(self.received)
        return (received == 0) | (one_way & (sent <= _PROBE_PACKETS))

    def _attribute(self, name: str) -> Attribute:
        return Attribute([self.turned[name]] if name in self.turned else [], self.size)

    def _numbers(self, name: str) -> NDArray[np.float64]:
        if not self.addressed:
            return np.full(self.size, np.nan)
        return self.turned[name].cast(pl.Float64).to_numpy()


def _categories(records: pl.DataFrame) -> list[pl.Series]:
    own = (column for column in records if column.name not in (*RECORD_COLUMNS, "likely_class"))
    return [column for column in own if column.dtype == pl.String][:_TABLE_CATEGORIES]


def _turned(records: pl.DataFrame) -> pl.DataFrame:
    return records.with_columns(_TURNED) if records["reply"].any() else records


# ICMP keeps its type and code in the port columns, and those are no service.
_PORT = pl.when(pl.col("protocol").is_in(PORTED_PROTOCOLS).fill_null(True)).then("dst_port")
_OPPOSITE = {
    f"{end}_{name}": pl.col(f"{other}_{name}")
    for end, other in (("src", "dst"), ("dst", "src"))
    for name in ("ip", "port", "bytes", "packets")
} | {
    "direction": pl.col("direction").cast(pl.String).replace(["inbound", "outbound"], ["outbound", "inbound"])
}
_TURNED = [
    pl.when("reply").then(opposite).otherwise(name).alias(name) for name, opposite in _OPPOSITE.items()
]
