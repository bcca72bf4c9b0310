"""Which sensor wrote a record, and which of its columns is which field, under the user's settings."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence

from streamids.errors import StreamidsError
from streamids.formats import registry
from streamids.formats.sensor import Headerless, Sensor, fold
from streamids.formats.sensors import filebeat_modules, flow, zeek_names
from streamids.formats.settings import FormatSettings

TABLE = "table"
SEPARATORS = "\t,;| "
_WHOLE_NUMBER = re.compile(r"[\t,;|]\d+[\t,;|]")


def could_be_header(line: str) -> bool:
    """A quick test that spares most bad rows a search of every sensor's names."""
    return len(line) < 1 << 17 and not _WHOLE_NUMBER.search(line) and '":' not in line


def split_line(line: str, separator: str) -> list[str]:
    if separator == " " and '"' not in line:
        return line.split()
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return line.split(separator)


class Catalogue:
    def __init__(self, settings: FormatSettings) -> None:
        self.settings = settings
        self._ignored = {fold(name) for name in settings.ignore}
        known = {sensor.name: sensor for sensor in registry.SENSORS}
        wanted = settings.format and settings.format.lower()
        if wanted and wanted != TABLE and wanted not in known:
            raise StreamidsError(f"unknown format {wanted!r}; the formats are {', '.join([*known, TABLE])}")
        # A name also selects its variants: cicflowmeter selects cicflowmeter-features.
        self.sensors = [
            sensor
            for sensor in (*filebeat_modules.ZEEK_NAMES, *registry.SENSORS, *zeek_names.SENSORS)
            if wanted in (None, sensor.name, sensor.name.split("-")[0])
        ]
        self._others = [sensor.is_other_event for sensor in known.values() if sensor.is_other_event]
        self.wants_table = wanted == TABLE
        self.expects_table = self.wants_table or bool(settings.categorical or settings.label_column)
        if self.wants_table:
            self._others = []
        if settings.columns:
            self.sensors.insert(0, self._mapped_flow())
        forms = [form for sensor in self.sensors for form in sensor.headerless]
        self._forms: dict[int, list[Headerless]] = {}
        for form in [Headerless(settings.fields, "")] * bool(settings.fields) + forms:
            self._forms.setdefault(len(form.fields), []).append(form)

    def recognise(self, columns: Iterable[str]) -> Sensor | None:
        keys = {fold(name) for name in columns}
        return next((sensor for sensor in self.sensors if sensor.matches(keys)), None)

    def is_other_event(self, columns: Iterable[str]) -> bool:
        keys = {key for name in columns for key in (name, fold(name))}
        return any(is_other(keys) for is_other in self._others)

    def bind(self, sensor: Sensor, columns: Sequence[str]) -> dict[str, list[int]]:
        """For each field, the positions of the columns that spell it. The first is the one to read."""
        positions: dict[str, list[int]] = {}
        label = self.settings.label_column and fold(self.settings.label_column)
        for position, column in enumerate(columns):
            key = fold(column)
            name = sensor.field_for(column)
            if label:
                name = "label" if key == label else None if name == "label" else name
            elif sensor.label is None and name in ("label", "attack_class"):
                continue
            if name and key not in self._ignored:
                positions.setdefault(name, []).append(position)
        for found in positions.values():
            found.sort(key=lambda position: sensor.preference(columns[position]))
        return positions

    def check_named(self, columns: Collection[str], sensor: Sensor | None) -> None:
        """A misspelt name would otherwise leave a label among the features, or a field empty."""
        settings, present = self.settings, {fold(name) for name in columns}
        wanted: dict[str, Iterable[str]] = {"--label-column": filter(None, [settings.label_column])}
        if sensor is None:
            wanted |= {"--ignore": settings.ignore, "--categorical": settings.categorical}
        if sensor is None or sensor.name == flow.SENSOR.name:
            wanted["--columns"] = settings.columns.values()
        for option, names in wanted.items():
            if absent := [name for name in names if fold(name) not in present]:
                raise StreamidsError(
                    f"{option} names {absent[0]!r}, but the columns are {', '.join(columns)}"
                )

    def headerless(self, line: str) -> tuple[Headerless, str, list[str]] | None:
        """The form, separator and cells of a line that comes without a header."""
        for separator in SEPARATORS:
            cells = split_line(line, separator) if separator in line else []
            for form in self._forms.get(len(cells), ()):
                if re.match(form.opening, _opening(cells), re.I):
                    return form, separator, cells
        return None

    def is_first_of_its_width(self, form: Headerless) -> bool:
        return self._forms[len(form.fields)][0] == form

    def _mapped_flow(self) -> Sensor:
        columns = self.settings.columns
        fields = {*flow.SENSOR.spellings.values()}
        if unknown := sorted(columns.keys() - fields):
            raise StreamidsError(
                f"columns: {unknown[0]!r} is not a flow field. Write FIELD=COLUMN, "
                f"where FIELD is one of {', '.join(sorted(fields))}"
            )
        return flow.with_columns(columns)


def _opening(cells: list[str]) -> str:
    return ",".join(cell.strip().replace(",", ".") for cell in cells[:8])
