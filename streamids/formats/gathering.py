"""Small batches of flows joined into larger ones, as each later stage has a fixed cost for a batch."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from streamids.formats.records import FLOW, Parsed, Records

ENOUGH_RECORDS = 30_000


def gathered(batches: Iterable[Parsed]) -> Iterator[Parsed]:
    """For batches from `read_files`. A table's pass as they are, as its columns may vary by file.

    Rejects lose their bytes, which may be many.
    """
    held: list[Parsed] = []
    size = 0
    for parsed in batches:
        is_table = any(records.layout != FLOW for records in parsed.records)
        if not is_table:
            held.append(replace(parsed, rejects=[replace(bad, raw=None) for bad in parsed.rejects]))
            size += sum(each.frame.height for each in parsed.records) + parsed.skipped + len(parsed.rejects)
        if held and (is_table or size >= ENOUGH_RECORDS):
            yield _joined(held)
            held, size = [], 0
        if is_table:
            yield parsed
    if held:
        yield _joined(held)


def _joined(batches: list[Parsed]) -> Parsed:
    flows = _stacked(records.frame for parsed in batches for records in parsed.records)
    return Parsed(
        [] if flows is None else [Records(FLOW, flows)],
        [reject for parsed in batches for reject in parsed.rejects],
        sum(parsed.skipped for parsed in batches),
        tuple(note for parsed in batches for note in parsed.notes),
        _stacked(parsed.names for parsed in batches),
        _stacked(parsed.open_connections for parsed in batches),
    )


def _stacked(frames: Iterable[pl.DataFrame | None]) -> pl.DataFrame | None:
    present = [frame for frame in frames if frame is not None]
    return pl.concat(present, rechunk=True) if present else None
