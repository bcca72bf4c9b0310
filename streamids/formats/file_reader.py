"""Gives each file its reader, and says what the file was taken for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from streamids.errors import StreamidsError
from streamids.formats.catalogue import TABLE, Catalogue
from streamids.formats.contents import NotRecordsError, batches, no_table
from streamids.formats.dialect import SAMPLE_ROWS
from streamids.formats.file_batches import Batch, JsonBatch, TableBatch
from streamids.formats.json_file import Texts
from streamids.formats.messages import MessageParser
from streamids.formats.normalise import Normaliser
from streamids.formats.one_message import MessageReader
from streamids.formats.plain_tables import doubt_about_json
from streamids.formats.records import Reject
from streamids.formats.settings import FormatSettings
from streamids.formats.sources import Source
from streamids.formats.table_file import TableFile
from streamids.formats.wrappers import unwrapped

# zeekctl writes this report for people beside every conn log.
_ZEEK_SUMMARY = re.compile(r"conn-summary\.[^/]*$")
_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".parquet", ".arff", ".jsonl", ".ndjson"})


class FileReader:
    """Holds what lasts from file to file, so that several files read as one stream."""

    def __init__(self, settings: FormatSettings) -> None:
        self._catalogue = Catalogue(settings)
        self._normaliser = Normaliser(settings)
        self._sensors = MessageParser(settings)
        self._tables = MessageParser(settings.model_copy(update={"format": TABLE}))
        self._said: set[str] = set()
        self._any_read = self._passed_over = False

    def check_any_read(self) -> None:
        if self._passed_over and not self._any_read:
            raise StreamidsError("none of these files is of a known format")

    def batches(self, source: Source) -> Iterator[Batch]:
        if not source.named and _ZEEK_SUMMARY.search(source.name):
            return
        try:
            yield from self._batches(source)
            self._any_read = True
        except StreamidsError as error:
            if source.named or not isinstance(error, NotRecordsError):
                raise StreamidsError(f"{source.name}: {error}") from None
            self._passed_over = True
            yield Batch(source.name, (f"{source.name}: passed over, as {error}",))

    def _batches(self, source: Source) -> Iterator[Batch]:
        parser: MessageParser | None = None
        table: TableFile | None = None
        line = 0
        for content in batches(source, self._catalogue):
            if isinstance(content, Reject):
                line = content.index
                yield Batch(source.name, rejects=(replace(content, file=source.name),))
                continue
            if isinstance(content, Texts):
                parser = parser or self._parser_for(source, content.values[:SAMPLE_ROWS])
                line = content.lines[-1]
                yield JsonBatch(source.name, texts=content, parser=parser)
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
            yield TableBatch(source.name, notes, rows=content, table=table, normaliser=self._normaliser)
        if not (line or source.damage or table):
            yield Batch(source.name, (f"{source.name}: there are no records in it",))
        if source.damage:
            cause = f"the file is cut off or damaged here: {source.damage}"
            yield Batch(source.name, rejects=(Reject(line + 1, cause, None, source.name),))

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
        sample = list(islice(chain.from_iterable(map(self._sensors.split, sample)), SAMPLE_ROWS))
        if not settings.format and any(map(reader.claims, sample)):
            return self._sensors
        if not self._may_be_own_table(source):
            raise NotRecordsError("its records are not those of a known sensor")
        records = [flat for value in sample if (flat := reader.innermost(value)) is not None]
        if not records:
            return self._sensors
        if not self._catalogue.expects_table and (doubt := doubt_about_json(records)):
            raise no_table(doubt)
        if (
            not self._catalogue.expects_table
            and (inner := unwrapped(sample[0], self._catalogue))
            and inner.prefix
        ):
            raise no_table(
                f"the records behind its prefix are those of no known sensor: {inner.record[:60]!r}"
            )
        self._tables.reader.prime(records)
        return self._tables
