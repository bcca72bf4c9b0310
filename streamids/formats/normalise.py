"""Raw fields of one sensor to checked records. Messages and files both end here."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats import names
from streamids.formats.cells import Cells, Column, Columns, Field
from streamids.formats.labels import Meaning, by_name, class_name
from streamids.formats.records import (
    ATTACK,
    BENIGN,
    FLOW,
    FLOW_COLUMNS,
    RECORD_COLUMNS,
    UNKNOWN,
    Layout,
    Parsed,
    Records,
)
from streamids.formats.sensor import Sensor
from streamids.formats.settings import FormatSettings
from streamids.formats.words import Mask, Words

_NOTHING = pl.DataFrame()


@dataclass(frozen=True)
class Raw:
    """Rows of one sensor as they were written, with each one's place in the input."""

    sensor: Sensor
    places: NDArray[np.int64]
    fields: Mapping[str, Field]


@dataclass
class Outcome:
    """What becomes of a batch: rows still to be normalised, and those already dealt with."""

    raw: list[Raw] = field(default_factory=list)
    causes: dict[int, str] = field(default_factory=dict)
    skipped: int = 0
    interim: set[int] = field(default_factory=set)
    """The places of records that came from a log of open connections."""


class Normaliser:
    def __init__(self, settings: FormatSettings) -> None:
        self._settings = settings
        self._benign = {word.casefold() for word in settings.benign_labels}
        self.memory: dict[str, dict[str, Any]] = {}
        """What each sensor remembers in order to find repeats."""

    def parsed(self, outcome: Outcome) -> Parsed:
        """Normalise the outcome's rows, adding to its causes and skips. `index` is a row's place."""
        by_sensor: dict[Sensor, list[pl.DataFrame]] = defaultdict(list)
        named: list[pl.DataFrame] = []
        still_open: list[pl.DataFrame] = []
        for raw in outcome.raw:
            if not (frame := self._frame(raw, outcome, still_open)).is_empty():
                by_sensor[raw.sensor].append(frame)
            if not (frame := self._names(raw)).is_empty():
                named.append(frame)
        by_layout: dict[Layout, list[pl.DataFrame]] = defaultdict(list)
        for sensor, frames in by_sensor.items():
            frame = in_order(frames)
            if sensor.repeats:
                repeats = sensor.repeats(frame, self.memory.setdefault(sensor.name, {}))
                outcome.skipped += int(repeats.sum())
                frame = _without(frame[list(_schema(sensor.layout))], repeats)
            if not frame.is_empty():
                by_layout[sensor.layout].append(frame)
        records = [Records(layout, in_order(frames)) for layout, frames in by_layout.items()]
        return Parsed(
            sorted(records, key=lambda found: found.frame["index"][0]),
            skipped=outcome.skipped,
            names=in_order(named) if named else None,
            open_connections=in_order(still_open) if still_open else None,
        )

    def _cells(self, raw: Raw) -> Cells:
        ignored = set(map(raw.sensor.field_for, self._settings.ignore))
        order = self._settings.date_order or raw.sensor.date_order
        return Cells(raw.fields, len(raw.places), order, self._settings.time_zone, ignored)

    def _names(self, raw: Raw) -> pl.DataFrame:
        reader = raw.sensor.names
        if reader is None or raw.fields.keys().isdisjoint(reader.marks):
            return _NOTHING
        cells = self._cells(raw)
        columns = reader.read(cells) | {"index": pl.Series(raw.places)}
        frame = _assembled(columns, names.WRITTEN_COLUMNS, cells.size)
        return names.tidy(_without(frame, cells.skipped | _faulty(cells)))

    def _frame(self, raw: Raw, outcome: Outcome, still_open: list[pl.DataFrame]) -> pl.DataFrame:
        sensor, size = raw.sensor, len(raw.places)
        if sensor.normalise is None:
            outcome.skipped += size
            return _NOTHING
        cells = self._cells(raw)
        if sensor.has_interim_logs and outcome.interim:
            cells.mark_interim(np.isin(raw.places, list(outcome.interim)))
        columns = sensor.normalise(cells) | self._labels(sensor, cells) | {"index": pl.Series(raw.places)}
        frame = _assembled(columns, _schema(sensor.layout), size)

        skipped, faulty = cells.skipped | cells.interim, _faulty(cells)
        outcome.skipped += int(skipped.sum())
        for row, cause in cells.causes.items():
            if not skipped[row]:
                outcome.causes[int(raw.places[row])] = f"{sensor.name}: {cause}"
        if (reports := cells.interim & ~cells.skipped & ~faulty).any():
            still_open.append(frame.filter(pl.Series(reports)).select("index", *FLOW_COLUMNS))
        return _without(frame, skipped | faulty)

    def _labels(self, sensor: Sensor, cells: Cells) -> Columns:
        interpret = sensor.label
        if self._settings.label_column and sensor.label in (None, Sensor.label):
            interpret = by_name
        if interpret is None or "label" not in cells:
            return {"label": pl.Series(np.full(cells.size, UNKNOWN, np.int8))}

        def meaning(text: str) -> Meaning:
            return Meaning(BENIGN) if text.casefold() in self._benign else interpret(text)

        label = np.nan_to_num(cells.coded("label", lambda text: meaning(text).label), nan=UNKNOWN)
        named = cells.text("label", lambda text: meaning(text).attack_class)
        named = named.otherwise(cells.text("attack_class", class_name))
        return {"label": label, "attack_class": named.unless(label != ATTACK)}


def _faulty(cells: Cells) -> Mask:
    rows = np.zeros(cells.size, np.bool_)
    rows[list(cells.causes)] = True
    return rows


def _without(frame: pl.DataFrame, rows: Mask) -> pl.DataFrame:
    return frame.filter(pl.Series(~rows)) if rows.any() else frame


def in_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return frames[0] if len(frames) == 1 else pl.concat(frames).sort("index").rechunk()


def _schema(layout: Layout) -> dict[str, pl.DataType]:
    return RECORD_COLUMNS | FLOW_COLUMNS if layout == FLOW else RECORD_COLUMNS


def _assembled(columns: Columns, schema: dict[str, pl.DataType], size: int) -> pl.DataFrame:
    """The schema's columns, null where they are not given, and then any others."""
    series = {name: _series(values, schema.get(name)) for name, values in columns.items()}
    series |= {name: _blank(schema[name]).new_from_index(0, size) for name in schema.keys() - series.keys()}
    return pl.DataFrame([series[name].alias(name) for name in schema | series])


@cache
def _blank(kind: pl.DataType) -> pl.Series:
    return pl.Series([None], dtype=kind)


def _series(values: Column, kind: pl.DataType | None) -> pl.Series:
    if isinstance(values, Words):
        return values.to_series()
    series = values if isinstance(values, pl.Series) else pl.Series(values, nan_to_null=True)
    return series if kind is None or series.dtype == kind else series.cast(kind, strict=False)
