"""A part of a file, which becomes either records or messages."""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamids.formats.catalogue import TABLE
from streamids.formats.delimited import Rows
from streamids.formats.json_file import Texts
from streamids.formats.messages import MessageParser
from streamids.formats.normalise import Normaliser
from streamids.formats.origins import INTERIM_LOG, is_interim
from streamids.formats.records import Parsed, Reject
from streamids.formats.table_file import TableFile


@dataclass(frozen=True)
class Messages:
    """One batch for a topic."""

    values: list[bytes] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    """Rows that could not be made into messages."""
    skipped: int = 0
    notes: tuple[str, ...] = ()
    table: bool = False
    """Whether these are rows of the user's own table, which a worker reads only with `--format table`."""
    times: NDArray[np.float64] | None = None
    """On request, each message's flow time, or NaN."""
    sources: list[str | None] | None = None
    """On request, each message's source address, or None."""
    has_flows: bool = False
    """On request, whether any message is a flow or a table's row."""


@dataclass
class Batch:
    """A batch with no records, which only has something to say."""

    file: str
    notes: tuple[str, ...] = ()
    rejects: tuple[Reject, ...] = ()

    def parse(self) -> Parsed:
        return Parsed(rejects=list(self.rejects), notes=self.notes)

    def messages(self) -> Messages:
        return Messages(rejects=list(self.rejects), notes=self.notes)


@dataclass(kw_only=True)
class JsonBatch(Batch):
    texts: Texts
    parser: MessageParser

    def split(self, at: int) -> tuple[Self, Self]:
        values, lines = self.texts.values, self.texts.lines
        first, rest = Texts(values[:at], lines[:at]), Texts(values[at:], lines[at:])
        return replace(self, texts=first), replace(self, texts=rest)

    def parse(self) -> Parsed:
        parsed = self.parser.parse(self.texts.values, self.file)
        lines = (
            self.texts.lines if parsed.places is None else np.array(self.texts.lines)[parsed.places.messages]
        )
        rejects = [replace(bad, index=int(lines[bad.index]), file=self.file) for bad in parsed.rejects]
        notes = tuple(f"{self.file}: {note}" for note in parsed.notes)
        return replace(parsed, rejects=rejects, notes=notes, places=None)

    def messages(self) -> Messages:
        values, own = self.texts.values, self.parser.reader.infers_tables
        # A batch in a file may be too large for Kafka. Looking into every line would slow a replay.
        if any(self.parser.split(value) != [value] for value in (*values[:3], max(values, key=len))):
            values = list(chain.from_iterable(map(self.parser.split, values)))
        if is_interim(self.file) and not own:
            # The file's name does not travel with a message.
            values = [value.replace(b"{", b'{"_path":"%b",' % INTERIM_LOG.encode(), 1) for value in values]
        return Messages(values, table=own)


@dataclass(kw_only=True)
class TableBatch(Batch):
    rows: Rows
    table: TableFile
    normaliser: Normaliser

    def parse(self) -> Parsed:
        parsed = self.normaliser.parsed(self.table.outcome(self.rows))
        return replace(parsed, rejects=self._rejects(), notes=self.notes)

    def messages(self) -> Messages:
        values = self.table.messages(self.rows)
        own = self.table.sensor is not None and self.table.sensor.name == TABLE
        return Messages(values, self._rejects(), self.rows.skipped, self.notes, own)

    def _rejects(self) -> list[Reject]:
        lines = sorted(self.rows.causes)
        written = zip(lines, self.rows.written(lines), strict=True)
        return [Reject(line, self.rows.causes[line], raw, self.file) for line, raw in written]
