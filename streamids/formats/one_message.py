"""The general path: one message, in any spelling and any envelope, to its sensor and raw fields."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from streamids.errors import StreamidsError
from streamids.formats import own_table
from streamids.formats.catalogue import SEPARATORS, Catalogue, could_be_header, split_line
from streamids.formats.origins import is_interim
from streamids.formats.sensor import Headerless, Sensor, fold, names
from streamids.formats.settings import FormatSettings
from streamids.formats.shapes import Path, Plan, Shape, Unusable, as_text, flatten, joined, plan_for

Row = dict[str, str | None]


class Record(NamedTuple):
    sensor: Sensor
    row: Row
    interim: bool = False
    """Whether the message says that it comes from a log of open connections."""


Found = Record | None
"""None stands for another kind of event, which is skipped."""

MAX_MESSAGE_BYTES = 1 << 20
MAX_ENVELOPES = 3
MAX_TABLES = 4
_MAX_PLANS = 256
_BOM = b"\xef\xbb\xbf"
_ZEEK_HEADERS = names("#separator #set_separator #empty_field #unset_field #path #open #fields #types #close")
_JSON_KINDS: dict[type, str] = {list: "an array", dict: "an object"}


def unframed(message: bytes) -> bytes:
    """Drop a Schema Registry header: a zero byte and a four-byte schema id."""
    return message[5:] if message[:1] == b"\0" and message[5:6] == b"{" else message


class MessageReader:
    def __init__(self, settings: FormatSettings) -> None:
        self.catalogue = Catalogue(settings)
        self.tables: dict[own_table.Table, dict[str, str]] = {}
        """The tables met so far, each with the roles of its columns."""
        self.infers_tables = self.catalogue.wants_table
        self.line_examples: dict[tuple[Headerless, str], Plan] = {}
        """The kinds of line read so far."""
        self._plans: dict[Shape, Plan] = {}
        self._examples: dict[Shape, dict[Path, Any]] = {}

    def read(self, message: bytes, depth: int = 0) -> Found:
        message = unframed(message).removeprefix(_BOM)
        if not message.lstrip().startswith((b"{", b"[")):
            return self._read_line(message)
        flat = flatten(_document(message))
        shape = tuple(flat)
        plan = self.plan(shape)
        if plan.other_event:
            return None
        found: Found
        interim = plan.tagged_interim or any(is_interim(flat[path]) for path in plan.origins)
        if plan.sensor:
            found = Record(plan.sensor, _row(plan, flat), interim)
        elif (line := self._carried(plan, flat)) is not None:
            if depth == MAX_ENVELOPES:
                raise Unusable(f"the record is inside more than {MAX_ENVELOPES} envelopes")
            found = self.read(line.encode(), depth + 1)
            if found and interim:
                found = found._replace(interim=True)
            if self.infers_tables:
                return found
        else:
            return self._read_new_table(flat)
        if len(self._examples) < 16:
            self._examples[shape] = flat
        return found

    def claims(self, flat: Mapping[Path, Any]) -> bool:
        """Whether this is a sensor's record, sound or not, or an envelope around one."""
        plan = self.plan(tuple(flat))
        if (line := self._carried(plan, flat)) is None:
            return bool(plan.sensor or plan.other_event)
        return line.startswith(("{", *_ZEEK_HEADERS)) or self._is_row(line)

    def plan(self, shape: Shape) -> Plan:
        if (plan := self._plans.get(shape)) is None:
            plan = plan_for(shape, self.catalogue, list(self.tables))
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            if sum(len(path[-1]) + 50 for path in shape) < 20_000:
                self._plans[shape] = plan
        return plan

    def take_examples(self) -> Iterable[dict[Path, Any]]:
        """Messages read since the last call, one of each shape."""
        examples, self._examples = self._examples, {}
        return examples.values()

    def set_tables(self, tables: Iterable[dict[str, str]]) -> None:
        self.line_examples.clear()
        self.tables = {own_table.build_table(roles): roles for roles in tables}
        self._plans.clear()

    def prime(self, records: Sequence[Mapping[Path, Any]]) -> None:
        """Infer a table from many records, where a topic would have only its first to go by."""
        plan = self.plan(tuple(records[0]))
        if not plan.sensor and self._carried(plan, records[0]) is None and len(self.tables) < MAX_TABLES:
            self.catalogue.check_named({".".join(path): None for flat in records for path in flat}, None)
            self._add_table(records)

    def _add_table(self, records: Sequence[Mapping[Path, Any]]) -> None:
        paths = dict.fromkeys(p for flat in records for p, v in flat.items() if type(v) not in _JSON_KINDS)
        samples = {".".join(path): [_scalar(flat.get(path)) for flat in records] for path in paths}
        roles = own_table.infer_roles(samples, self.catalogue.settings)
        self.tables[own_table.build_table(roles)] = roles
        self._plans.clear()

    def describe(self, sensor: Sensor) -> str:
        return own_table.describe(self.tables[sensor]) if isinstance(sensor, own_table.Table) else sensor.name

    def _carried(self, plan: Plan, flat: Mapping[Path, Any]) -> str | None:
        for path in plan.carriers:
            line = flat[path]
            # In a table, `message` is an ordinary column unless it holds a record.
            if type(line) is str and (not self.infers_tables or line.startswith("{") or self._is_row(line)):
                return line
        return None

    def _is_row(self, line: str) -> bool:
        return self.catalogue.headerless(line) is not None

    def _read_new_table(self, flat: Mapping[Path, Any]) -> Found:
        if not self.infers_tables:
            keys = ", ".join(repr(path[0][:30]) for path in list(flat)[:6] if len(path) == 1) or "none"
            wanted = self.catalogue.settings.format
            what = f"a {wanted} record" if wanted else "a record of a known sensor"
            raise Unusable(f"not {what} (keys: {keys}); for records of your own, use --format table")
        if len(self.tables) == MAX_TABLES:
            raise Unusable(f"the columns fit none of the {MAX_TABLES} tables already met, which is the limit")
        try:
            self._add_table([flat])
        except StreamidsError as error:
            raise Unusable(str(error)) from None
        plan = self.plan(tuple(flat))
        return Record(plan.sensor, _row(plan, flat)) if plan.sensor else None

    def _read_line(self, message: bytes) -> Found:
        if message[:1] == b"\0":
            raise Unusable("the message is not JSON; it may be Avro or Protobuf, which are not read")
        line = _decoded(message).strip("\r\n")
        if not line.strip():
            raise Unusable("the message is empty")
        if line.startswith(_ZEEK_HEADERS):
            return None
        if "\n" in line:
            raise Unusable("the message is not JSON, and has more than one line")
        if headerless := self.catalogue.headerless(line):
            form, separator, cells = headerless
            fields = form.fields
            if fold(cells[0]) == fold(fields[0]) and list(map(fold, cells)) == list(map(fold, fields)):
                return None
            flat: dict[Path, Any] = {(name,): cell for name, cell in zip(fields, cells, strict=True)}
            plan = self.plan(tuple(flat))
            if plan.sensor:
                self.line_examples[form, separator] = plan
                return Record(plan.sensor, _row(plan, flat))
            return None if plan.other_event else self._read_new_table(flat)
        if could_be_header(line) and any(self.catalogue.recognise(split_line(line, at)) for at in SEPARATORS):
            return None
        raise Unusable("the message is neither a JSON object nor a known kind of line; see --fields")


def _decoded(message: bytes) -> str:
    try:
        return message.decode()
    except UnicodeDecodeError as error:
        raise Unusable(f"the message is not valid UTF-8 at byte {error.start}") from None


def _document(message: bytes) -> dict[str, Any]:
    try:
        document = orjson.loads(message)
    except orjson.JSONDecodeError as error:
        near = _decoded(message)[max(error.pos - 20, 0) : error.pos + 12]
        raise Unusable(f"the message is not valid JSON: {error.msg}, near {near!r}") from None
    if type(document) is not dict:
        raise Unusable("the message is a JSON array; send one record per message")
    return document


def _scalar(value: Any) -> str | None:
    return None if type(value) in _JSON_KINDS else as_text(value)


def _row(plan: Plan, flat: Mapping[Path, Any]) -> Row:
    assert plan.sensor
    row = {}
    for name, path in plan.fields.items():
        value = flat[path]
        if type(value) is list and value and name in plan.sensor.innermost:
            value = value[-1]
        if name in plan.sensor.lists:
            row[name] = joined(value, plan.sensor.lists[name])
        elif type(value) not in _JSON_KINDS:
            row[name] = as_text(value)
        elif plan.sensor.names and name in plan.sensor.names.fields:
            continue
        elif type(value) is list or name not in plan.sensor.shadowed:
            raise Unusable(f"{plan.sensor.name}: {name} is {_JSON_KINDS[type(value)]}, not a single value")
    return row
