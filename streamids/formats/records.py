"""What every format turns into: accepted records in columns, rejects and a count of skips."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

UNKNOWN, BENIGN, ATTACK = -1, 0, 1
# The part of a record that is all of its message.
WHOLE = -1

# Present in every frame, whatever its layout.
RECORD_COLUMNS: dict[str, pl.DataType] = {
    "index": pl.Int64(),  # a record's place in its batch; for files, the count of flows before it
    "label": pl.Int8(),  # UNKNOWN, BENIGN or ATTACK, never null
    "attack_class": pl.String(),
    "sensor_id": pl.String(),
}

# The normalised flow. A frame of the FLOW layout has all of these; other layouts have those that
# their source gives. What a sensor does not give is null.
FLOW_COLUMNS: dict[str, pl.DataType] = {
    "time": pl.Float64(),  # start, in seconds since the epoch
    "src_ip": pl.String(),
    "src_port": pl.Int32(),
    "dst_ip": pl.String(),
    "dst_port": pl.Int32(),
    "protocol": pl.String(),
    "duration": pl.Float64(),
    "src_bytes": pl.Int64(),
    "dst_bytes": pl.Int64(),
    "src_packets": pl.Int64(),
    "dst_packets": pl.Int64(),
    "service": pl.String(),
    "state": pl.String(),  # in the terms of Zeek's conn_state: S0, SF, REJ...
    "tcp_flags": pl.Int32(),  # the union of both directions' flags
    "src_local": pl.Boolean(),
    "dst_local": pl.Boolean(),
}

# A DNS, TLS or HTTP record. The addresses and ports are those of its connection, client first.
NAME_COLUMNS: dict[str, pl.DataType] = {
    "index": pl.Int64(),  # as in RECORD_COLUMNS
    "kind": pl.String(),  # dns, tls or http
    "time": pl.Float64(),
    "src_ip": pl.String(),
    "src_port": pl.Int32(),
    "dst_ip": pl.String(),
    "dst_port": pl.Int32(),
    "name": pl.String(),  # the query, SNI or Host: lower case, with no port and no final dot; never null
    "proxied": pl.Boolean(),  # HTTP that asks a proxy for `name`, by CONNECT or an absolute URI; never null
    "nonexistent": pl.Boolean(),  # DNS that was answered with NXDOMAIN; never null
    "reply": pl.Boolean(),  # a DNS answer whose query has a record of its own (Suricata); never null
    "answers": pl.List(pl.String()),  # the addresses in a DNS answer, spelt as a flow's are
}


@dataclass(frozen=True)
class Layout:
    """The columns that a model may learn from. Records of one layout share a model."""

    name: str
    numeric: tuple[str, ...] = ()
    categorical: tuple[tuple[str, int], ...] = ()
    """Each categorical column, with the number of one-hot slots that it gets."""


# Its features are derived from FLOW_COLUMNS, so it names none of its own.
FLOW = Layout("flow")


@dataclass(frozen=True)
class Records:
    """Accepted records of one layout, in input order. Numbers are finite or null."""

    layout: Layout
    frame: pl.DataFrame


@dataclass(frozen=True)
class Reject:
    index: int
    """A record's place in its batch, or a line number in `file`."""
    cause: str
    raw: bytes | None
    file: str | None = None


@dataclass(frozen=True)
class Places:
    """Where each record of a batch came from, by its `index`."""

    messages: NDArray[np.int64]
    """Its message's place in the batch."""
    parts: NDArray[np.int64]
    """Its place in that message, or WHOLE."""


@dataclass(frozen=True)
class Parsed:
    """One batch of input. Each record is in exactly one of the three."""

    records: list[Records] = field(default_factory=list)
    """At most one entry per layout, and none that is empty."""
    rejects: list[Reject] = field(default_factory=list)
    skipped: int = 0
    notes: tuple[str, ...] = ()
    """For the user, each said once: the format that was recognised, the columns that are used."""
    names: pl.DataFrame | None = None
    """DNS, TLS and HTTP records, in NAME_COLUMNS. They get no verdict, and count among the skipped."""
    open_connections: pl.DataFrame | None = None
    """Interim reports, in `index` and FLOW_COLUMNS, with totals since the start. They too are skipped."""
    places: Places | None = None
    """None if every message was one record, so that `index` is a message's place too."""

    def positions(self, index: NDArray[np.int64], offsets: NDArray[np.int64] | None) -> pl.DataFrame:
        """These records' `offset` and `part`. Without its messages' offsets, a record's is its index."""
        messages, parts = index, pl.Series([None], dtype=pl.Int32).new_from_index(0, len(index))
        if self.places:
            messages = self.places.messages[index]
            parts = pl.Series(self.places.parts[index], dtype=pl.Int32).replace(WHOLE, None)
        offset = pl.Series("offset", messages if offsets is None else offsets[messages])
        return pl.DataFrame([offset, parts.alias("part")])
