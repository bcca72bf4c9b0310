"""Files, folders and standard input: as records, or as the messages that a shipper would send."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import orjson
import polars as pl
from numpy.typing import NDArray

from streamids.errors import StreamidsError
from streamids.formats.catalogue import TABLE, Catalogue
from streamids.formats.contents import NotRecordsError, batches
from streamids.formats.delimited import Rows
from streamids.formats.dialect import SAMPLE_ROWS
from streamids.formats.json_file import Texts
from streamids.formats.messages import MessageParser
from streamids.formats.normalise import Normaliser
from streamids.formats.one_message import MessageReader
from streamids.formats.origins import INTERIM_LOG, is_interim
from streamids.formats.records import Parsed, Records, Reject
from streamids.formats.settings import FormatSettings
from streamids.formats.shapes import Unusable, flatten
from streamids.formats.sources import Progress, Source, each_source
from streamids.formats.table_file import TableFile

# zeekctl writes this report for people beside every conn log.
_ZEEK_SUMMARY = re.compile(r"conn-summary\.[^/]*$")
_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".parquet", ".arff", ".jsonl", ".ndjson"})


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
    """On request, whether any message is a flow."""


Through = Callable[[Source, Callable[[Source], Iterator[Parsed]]], Iterator[Parsed]]
"""Stands between a file and the function that reads it, to leave out what an earlier run has read."""


def read_files(
    paths: Sequence[Path],
    settings: FormatSettings,
    progress: Progress | None = None,
    *,
    through: Through | None = None,
    first: int = 0,
) -> Iterator[Parsed]:
    """`index` counts flows from `first` across all files. A reject's index is its line number."""
    flows, reader = first, _Reader(settings)

    def read(source: Source) -> Iterator[Parsed]:
        return (batch.parse() for batch in reader.batches(source))

    def read_through(source: Source) -> Iterator[Parsed]:
        return through(source, read) if through and source.stream else read(source)

    for parsed in each_source(paths, progress, read_through):
        indices = [found.frame["index"].to_numpy() for found in parsed.records]
        places = np.sort(np.concatenate([np.empty(0, np.int64), *indices]))
        names, still_open = parsed.names, parsed.open_connections
        yield replace(
            parsed,
            records=[Records(found.layout, _counted(found.frame, places, flows)) for found in parsed.records],
            names=None if names is None else _counted(names, places, flows),
            open_connections=None if still_open is None else _counted(still_open, places, flows),
        )
        flows += len(places)


def read_messages(
    paths: Sequence[Path],
    settings: FormatSettings,
    progress: Progress | None = None,
    *,
    details: bool = False,
) -> Iterator[Messages]:
    """JSON passes through untouched, and table rows become JSON. `details` adds times and sources."""
    parser = MessageParser(settings)
    for batch in each_source(paths, progress, _Reader(settings).batches):
        messages = batch.messages()
        if details:
            times = np.full(len(messages.values), np.nan)
            sources = np.full(len(messages.values), None)
            parsed = parser.parse(messages.values)
            for frame in (parsed.names, parsed.open_connections):
                if frame is not None:
                    sources[frame["index"].to_numpy()] = frame["src_ip"].to_numpy()
            for found in parsed.records:
                for name, column in (("time", times), ("src_ip", sources)):
                    if name in found.frame.columns:
                        column[found.frame["index"].to_numpy()] = found.frame[name].to_numpy()
            messages = replace(
                messages, times=times, sources=sources.tolist(), has_flows=bool(parsed.records)
            )
        yield messages


def _counted(frame: pl.DataFrame, places: NDArray[np.int64], before: int) -> pl.DataFrame:
    """Turn places in a batch into the count of flows before each record."""
    return frame.with_columns(pl.Series("index", np.searchsorted(places, frame["index"].to_numpy()) + before))


@dataclass
class _Batch:
    """A batch with no records, which only has something to say."""

    file: str
    notes: tuple[str, ...] = ()
    rejects: tuple[Reject, ...] = ()

    def parse(self) -> Parsed:
        return Parsed(rejects=list(self.rejects), notes=self.notes)

    def messages(self) -> Messages:
        return Messages(rejects=list(self.rejects), notes=self.notes)


@dataclass(kw_only=True)
class _JsonBatch(_Batch):
    texts: Texts
    parser: MessageParser

    def parse(self) -> Parsed:
        parsed = self.parser.parse(self.texts.values, self.file)
        rejects = [replace(bad, index=self.texts.lines[bad.index], file=self.file) for bad in parsed.rejects]
        return replace(parsed, rejects=rejects, notes=tuple(f"{self.file}: {note}" for note in parsed.notes))

    def messages(self) -> Messages:
        values, own = self.texts.values, self.parser.reader.infers_tables
        if is_interim(self.file) and not own:
            # The file's name does not travel with a message.
            values = [value.replace(b"{", b'{"_path":"%b",' % INTERIM_LOG.encode(), 1) for value in values]
        return Messages(values, table=own)


@dataclass(kw_only=True)
class _TableBatch(_Batch):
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


class _Reader:
    """Holds what lasts from file to file, so that several files read as one stream."""

    def __init__(self, settings: FormatSettings) -> None:
        self._catalogue = Catalogue(settings)
        self._normaliser = Normaliser(settings)
        self._sensors = MessageParser(settings)
        self._tables = MessageParser(settings.model_copy(update={"format": TABLE}))
        self._said: set[str] = set()

    def batches(self, source: Source) -> Iterator[_Batch]:
        if not source.named and _ZEEK_SUMMARY.search(source.name):
            return
        try:
            yield from self._batches(source)
        except StreamidsError as error:
            if source.named or not isinstance(error, NotRecordsError):
                raise StreamidsError(f"{source.name}: {error}") from None
            yield _Batch(source.name, (f"{source.name}: passed over, as {error}",))

    def _batches(self, source: Source) -> Iterator[_Batch]:
        parser: MessageParser | None = None
        table: TableFile | None = None
        line = 0
        for content in batches(source, self._catalogue):
            if isinstance(content, Texts):
                parser = parser or self._parser_for(source, content.values[:SAMPLE_ROWS])
                line = content.lines[-1]
                yield _JsonBatch(source.name, texts=content, parser=parser)
                continue
            if content.frame.is_empty() and not content.causes and not content.skipped:
                continue
            notes: tuple[str, ...] = ()
            if table is None or table.header != content.header:
                table = TableFile(content, self._catalogue, self._may_be_own_table(source), source.name)
                if table.description not in self._said:
                    self._said.add(table.description)
                    notes = (f"{source.name}: {table.description}",)
            line = max([line, *content.lines[-1:].tolist(), *content.causes])
            yield _TableBatch(source.name, notes, rows=content, table=table, normaliser=self._normaliser)
        if not (line or source.damage or table):
            yield _Batch(source.name, (f"{source.name}: there are no records in it",))
        if source.damage:
            cause = f"the file is cut off or damaged here: {source.damage}"
            yield _Batch(source.name, rejects=(Reject(line + 1, cause, None, source.name),))

    def _may_be_own_table(self, source: Source) -> bool:
        """A folder of logs has other things in it too, so there a table must be named as one."""
        if self._catalogue.settings.format:
            return self._catalogue.wants_table
        return source.named or not _TABLE_SUFFIXES.isdisjoint(Path(source.name.lower()).suffixes)

    def _parser_for(self, source: Source, sample: list[bytes]) -> MessageParser:
        """A file is a table of the user's own only if none of its first records is a sensor's."""
        settings = self._catalogue.settings
        if settings.format and not self._catalogue.wants_table:
            return self._sensors
        reader = MessageReader(settings.model_copy(update={"format": None}))
        records = []
        for value in sample:
            with suppress(Unusable, orjson.JSONDecodeError):
                if isinstance(document := orjson.loads(value), dict):
                    records.append(flatten(document))
                    if not settings.format and reader.claims(records[-1]):
                        return self._sensors
        if not self._may_be_own_table(source):
            raise NotRecordsError("its records are not those of a known sensor")
        if not records:
            return self._sensors
        self._tables.reader.prime(records)
        return self._tables
