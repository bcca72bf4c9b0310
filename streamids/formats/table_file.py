"""Rows under one header, from text or Parquet: to raw fields for reading, or to JSON for replaying."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats import dialect, own_table
from streamids.formats.catalogue import Catalogue
from streamids.formats.contents import NotRecordsError
from streamids.formats.delimited import Rows
from streamids.formats.normalise import Outcome, Raw
from streamids.formats.origins import INTERIM_LOG, is_interim
from streamids.formats.records import FLOW
from streamids.formats.sensor import Sensor


class TableFile:
    def __init__(self, first: Rows, catalogue: Catalogue, may_be_own: bool, file: str) -> None:
        self.header = first.header
        self._settings = settings = catalogue.settings
        self._interim = is_interim(self.header.log or file)
        columns = self.header.columns
        sample = first.frame.head(dialect.SAMPLE_ROWS)
        self.sensor: Sensor | None = catalogue.recognise(columns)
        self._fields: dict[str, str] = {}
        other_zeek_log = self.header.zeek and not catalogue.wants_table and not settings.columns
        if self.sensor is None and (other_zeek_log or catalogue.is_other_event(columns)):
            self.description = "not a log of flows; its rows are skipped"
            return
        if self.sensor is None and not may_be_own:
            raise NotRecordsError(f"its columns are not those of {settings.format or 'a known sensor'}")
        if self.sensor is None or self.sensor.normalise:
            catalogue.check_named(columns, self.sensor)
        if self.sensor:
            self._interim &= self.sensor.has_interim_logs
            self.description = self.sensor.name + ", open connections" * self._interim
        else:
            self.sensor, self._interim = self._infer_table(sample), False
        self._fields = {name: str(found[0]) for name, found in catalogue.bind(self.sensor, columns).items()}
        self._numeric = [column for name, column in self._fields.items() if name in self.sensor.numbers]
        self._texts = {*self._fields.values()} - {*self._numeric}
        numeric = [first.frame[column] for column in self._numeric]
        if self.sensor.layout == FLOW:
            dialect.refuse_day_numbers(numeric)
        self._dialect = dialect.Dialect(
            numeric, self.header.separator, settings, bool(self.sensor.date_order)
        )

    def outcome(self, rows: Rows) -> Outcome:
        frame, lines = self._cleaned(rows)
        if self.sensor is None or frame.is_empty():
            return Outcome([], rows.causes, rows.skipped)
        if rows.numbers == set() and self._dialect.is_plain:
            for column in self._numeric:
                if _all_read(frame[column], frame[column].cast(pl.Float64, strict=False)):
                    rows.numbers.add(column)
        columns = {name: frame[column] for name, column in self._fields.items()}
        floats = {name: cells.to_numpy() for name, cells in columns.items() if cells.dtype == pl.Float64}
        raw = Raw(self.sensor, lines, {**columns, **floats})
        return Outcome([raw], rows.causes, rows.skipped, set(lines.tolist()) if self._interim else set())

    def messages(self, rows: Rows) -> list[bytes]:
        """Each row as a JSON object, with numbers as numbers."""
        frame, _ = self._cleaned(rows)
        if self.sensor is None or frame.is_empty():
            return []
        # In a table of the user's own, only its values tell a worker that a column holds text.
        unset = "" if isinstance(self.sensor, own_table.Table) else pl.lit(None, pl.String)
        columns = {
            name: cells.fill_null(unset) if cells.name in self._texts else _typed(cells)
            for name, cells in zip(self.header.columns, frame, strict=True)
        }
        tag = {"_path": pl.lit(INTERIM_LOG)} if self._interim else {}
        return pl.DataFrame(columns).with_columns(**tag).write_ndjson().encode().split(b"\n")[:-1]

    def _cleaned(self, rows: Rows) -> tuple[pl.DataFrame, NDArray[np.int64]]:
        frame, lines = rows.frame, rows.lines
        if self.sensor is None or self.sensor.normalise is None or self._interim:
            # No flow is lost with a bad row of such a log.
            rows.skipped, rows.causes = rows.skipped + len(rows.causes), {}
        if self.sensor is None:
            rows.skipped += len(lines)
            return frame, lines
        if all(cells.null_count() for cells in frame):
            filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            frame, lines = frame.filter(filled), lines[filled.to_numpy()]
        if _ends_in_total(frame):
            frame, lines = frame.head(-1), lines[:-1]
            rows.skipped += 1
        commas = (b'"' if self.header.separator == "," else b",") in rows.block
        written = [frame[column] for column in self._numeric if column not in (rows.numbers or ())]
        spelt = self._dialect.rewrite(written, commas)
        return frame.with_columns(spelt) if spelt else frame, lines

    def _infer_table(self, sample: pl.DataFrame) -> Sensor:
        settings = self._settings
        # Either mark will do here: the question is only which columns hold numbers.
        samples = {
            name: dialect.plain_numbers(dialect.plain_numbers(cells, "point"), "comma").to_list()
            for name, cells in zip(self.header.columns, sample, strict=True)
        }
        roles = own_table.infer_roles(samples, settings)
        self.description = own_table.describe(roles)
        return own_table.build_table(roles)


def _ends_in_total(frame: pl.DataFrame) -> bool:
    """A spreadsheet's last row of sums is not a flow."""
    if frame.is_empty() or str(word := frame["0"][-1]).lower().strip(" :") not in ("total", "grand total"):
        return False
    return (frame["0"] == word).sum() == 1


def _typed(cells: pl.Series) -> pl.Series:
    for kind in (pl.Int64, pl.Float64):
        if _all_read(cells, numbers := cells.cast(kind, strict=False)):
            return numbers
    return cells


def _all_read(cells: pl.Series, numbers: pl.Series) -> bool:
    return numbers.null_count() == cells.null_count() and numbers.is_finite().all()
