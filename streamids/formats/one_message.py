"""The general path: one message, in any spelling and any envelope, to its sensor and raw fields."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from streamids.errors import StreamidsError
from streamids.formats import own_table
from streamids.formats.catalogue import SEPARATORS, Catalogue, could_be_header, split_line
from streamids.formats.known_tables import ESTABLISHED_ROWS, KnownTables
from streamids.formats.limits import MAX_ENVELOPES
from streamids.formats.origins import is_interim
from streamids.formats.sensor import Headerless, Sensor, fold
from streamids.formats.settings import FormatSettings
from streamids.formats.shapes import Path, Plan, Shape, Unusable, as_text, flatten, joined, plan_for
from streamids.formats.wrappers import ZEEK_HEADERS, unwrapped

Row = dict[str, str | None]


class Record(NamedTuple):
    sensor: Sensor
    row: Row
    interim: bool = False
    """Whether the message says that it comes from a log of open connections."""


Found = Record | None
"""None stands for another kind of event, which is skipped."""

_MAX_PLANS = 256
_BOM = b"\xef\xbb\xbf"
_JSON_KINDS: dict[type, str] = {list: "an array", dict: "an object"}


class MessageReader:
    def __init__(self, settings: FormatSettings) -> None:
        self.catalogue = Catalogue(settings)
        self.tables = KnownTables(settings)
        self.infers_tables = self.catalogue.wants_table
        self.line_examples: dict[tuple[Headerless, str], Plan] = {}
        """The kinds of line read so far."""
        self._plans: dict[Shape, Plan] = {}
        self._examples: dict[Shape, dict[Path, Any]] = {}

    def read(self, message: bytes, depth: int = 0) -> Found:
        if inner := unwrapped(message, self.catalogue):
            return self._read_inner(inner.record, depth, is_interim(inner.prefix))
        message = message.removeprefix(_BOM)
        if not message.lstrip().startswith((b"{", b"[")):
            return self._read_line(message)
        flat = flatten(_document(message))
        shape = tuple(flat)
        plan = self.plan(shape)
        if plan.other_event:
            if plan.stays_other:
                self._keep_example(shape, flat)
            return None
        interim = plan.tagged_interim or any(is_interim(flat[path]) for path in plan.origins)
        line, found = self._carried(plan, flat), None
        if plan.sensor:
            if line is not None and line.startswith("{"):
                with suppress(Unusable):
                    return self._read_inner(line.encode(), depth, interim)
            found, lasting = Record(plan.sensor, _row(plan, flat), interim), self._counted(plan.sensor)
        elif line is not None:
            found, lasting = self._read_inner(line.encode(), depth, interim), not self.infers_tables
        else:
            return self._read_new_table(flat)
        if lasting:
            self._keep_example(shape, flat)
        return found

    def innermost(self, message: bytes) -> dict[Path, Any] | None:
        """The JSON object that a message holds, inside any prefix or quotes."""
        for _ in range(MAX_ENVELOPES):
            message = inner.record if (inner := unwrapped(message, self.catalogue)) else message
        try:
            return flatten(_document(message))
        except Unusable:
            return None

    def claims(self, message: bytes, depth: int = 0) -> bool:
        """Whether this is a sensor's record, sound or not, or a wrapper around one."""
        if depth > MAX_ENVELOPES:
            return True
        if inner := unwrapped(message, self.catalogue):
            return self.claims(inner.record, depth + 1)
        if (flat := self.innermost(message)) is None:
            return message.startswith(ZEEK_HEADERS) or self._is_row(message.decode(errors="replace"))
        plan = self.plan(tuple(flat))
        if plan.sensor or (line := self._carried(plan, flat)) is None:
            return bool(plan.sensor or plan.other_event)
        return line.startswith("{") or self.claims(line.encode(), depth + 1)

    def plan(self, shape: Shape) -> Plan:
        if (plan := self._plans.get(shape)) is None:
            plan = plan_for(shape, self.catalogue, self.tables)
            if len(self._plans) >= _MAX_PLANS:
                self._plans.clear()
            if sum(len(path[-1]) + 50 for path in shape) < 20_000:
                self._plans[shape] = plan
        return plan

    def take_examples(self) -> Iterable[dict[Path, Any]]:
        """Messages read since the last call, one of each shape."""
        examples, self._examples = self._examples, {}
        return examples.values()

    def restore(self, state: Mapping[str, Any]) -> None:
        self.line_examples.clear()
        self.tables.restore(state)
        self._plans.clear()

    def prime(self, records: Sequence[Mapping[Path, Any]]) -> None:
        """Infer a table from many records, where a topic would have only its first to go by."""
        # A stray record may come first.
        widths = sorted(records[:9], key=len)
        typical = widths[len(widths) // 2]
        plan = self.plan(tuple(typical))
        if not plan.sensor and self._carried(plan, typical) is None:
            self.catalogue.check_named({".".join(path): None for flat in records for path in flat}, None)
            alike = [flat for flat in records if not typical.keys().isdisjoint(flat)]
            with suppress(Unusable):
                self.tables.add(alike or records, ESTABLISHED_ROWS)
            self._plans.clear()

    def describe(self, sensor: Sensor) -> str:
        return own_table.describe(sensor.roles) if isinstance(sensor, own_table.Table) else sensor.name

    def _keep_example(self, shape: Shape, flat: dict[Path, Any]) -> None:
        if len(self._examples) < 16:
            self._examples[shape] = flat

    def _read_inner(self, record: bytes, depth: int, interim: bool) -> Found:
        if depth == MAX_ENVELOPES:
            raise Unusable(f"the record is inside more than {MAX_ENVELOPES} envelopes")
        found = self.read(record, depth + 1)
        return found._replace(interim=True) if found and interim else found

    def _counted(self, sensor: Sensor) -> bool:
        """Count a table's row. Only what is here to stay may get a decoder, as that counts nothing."""
        if not isinstance(sensor, own_table.Table):
            return True
        self.tables.count(sensor)
        return self.tables.is_established(sensor)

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
        if len(flat) == 1 and not any(type(value) in (int, float) for value in flat.values()):
            raise Unusable(f"the message is no row of a table: it holds only {next(iter(flat))[0][:30]!r}")
        try:
            self.tables.add([flat], 1)
        except StreamidsError as error:
            raise Unusable(str(error)) from None
        self._plans.clear()
        plan = self.plan(tuple(flat))
        return Record(plan.sensor, _row(plan, flat)) if plan.sensor else None

    def _read_line(self, message: bytes) -> Found:
        line = _decoded(message).strip("\r\n")
        if not line.strip():
            raise Unusable("the message is empty")
        if message.startswith(ZEEK_HEADERS):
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
                if self._counted(plan.sensor):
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
        raise Unusable("the message is a JSON array that holds no records")
    return document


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
