"""Files, folders and standard input: as records, or as the messages that a shipper would send."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats.file_batches import Batch
from streamids.formats.file_batches import Messages as Messages
from streamids.formats.file_reader import FileReader
from streamids.formats.messages import MessageParser
from streamids.formats.records import Parsed, Records
from streamids.formats.settings import FormatSettings
from streamids.formats.sources import Progress, Source, each_source

Through = Callable[[Source, Callable[[Source], Iterator[Batch]]], Iterator[Parsed]]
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
    flows, reader = first, FileReader(settings)

    def read(source: Source) -> Iterator[Parsed]:
        if through and source.stream:
            return through(source, reader.batches)
        return (batch.parse() for batch in reader.batches(source))

    for parsed in each_source(paths, progress, read):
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
    if not through:
        reader.check_any_read()


def read_messages(
    paths: Sequence[Path],
    settings: FormatSettings,
    progress: Progress | None = None,
    *,
    details: bool = False,
) -> Iterator[Messages]:
    """JSON passes through untouched, and table rows become JSON. `details` adds times and sources."""
    parser, reader = MessageParser(settings), FileReader(settings)
    for batch in each_source(paths, progress, reader.batches):
        messages = batch.messages()
        if details:
            times = np.full(len(messages.values), np.nan)
            sources = np.full(len(messages.values), None)
            parsed = parser.parse(messages.values)
            places = parsed.places.messages if parsed.places else np.arange(len(times))
            for frame in (parsed.names, parsed.open_connections):
                if frame is not None:
                    sources[places[frame["index"].to_numpy()]] = frame["src_ip"].to_numpy()
            for found in parsed.records:
                for name, column in (("time", times), ("src_ip", sources)):
                    if name in found.frame.columns:
                        column[places[found.frame["index"].to_numpy()]] = found.frame[name].to_numpy()
            messages = replace(
                messages,
                times=times,
                sources=sources.tolist(),
                has_flows=messages.table or bool(parsed.records),
            )
        yield messages
    reader.check_any_read()


def _counted(frame: pl.DataFrame, places: NDArray[np.int64], before: int) -> pl.DataFrame:
    """Turn places in a batch into the count of flows before each record."""
    return frame.with_columns(pl.Series("index", np.searchsorted(places, frame["index"].to_numpy()) + before))
