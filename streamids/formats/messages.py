"""Kafka messages, or the lines of a JSON file, to records. Each message is recognised on its own."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.formats import decoders
from streamids.formats.cells import Field
from streamids.formats.line_decoder import LineDecoder
from streamids.formats.normalise import Normaliser, Outcome, Raw
from streamids.formats.one_message import MAX_ENVELOPES, MAX_MESSAGE_BYTES, MessageReader, Row, unframed
from streamids.formats.origins import is_interim
from streamids.formats.records import Parsed, Reject
from streamids.formats.sensor import Headerless, Sensor
from streamids.formats.settings import FormatSettings
from streamids.formats.shapes import Path, Plan, Unusable
from streamids.formats.words import Words

# Compiling a decoder costs as much as reading some hundreds of messages without one.
_MESSAGES_PER_LESSON = 200
_FIRST_LOOK = 64


class MessageParser:
    def __init__(self, settings: FormatSettings, *, fast: bool = True) -> None:
        """`fast=False` turns off the compiled decoders, so that tests can compare the two paths."""
        self.reader = MessageReader(settings)
        self._normaliser = Normaliser(settings)
        self._decoders: list[decoders.Decoder] = []
        self._line_decoders: dict[tuple[Headerless, str], LineDecoder] = {}
        self._fast = fast
        self._credit = 12 * _MESSAGES_PER_LESSON
        self._announced: set[Sensor] = set()

    def parse(self, values: Sequence[bytes | None], origin: str = "") -> Parsed:
        """`origin` is the name of the topic or file, which may say what log this is."""
        outcome = Outcome(interim=set(range(len(values))) if is_interim(origin) else set())
        messages: Any = values
        places = np.arange(len(values))
        if not all(values) or max(map(len, messages), default=0) > MAX_MESSAGE_BYTES:
            outcome.causes = {
                place: cause for place, value in enumerate(values) if (cause := _size_fault(value))
            }
            places = np.delete(places, list(outcome.causes))
            messages = [values[place] for place in places.tolist()]
        if not (self._decoders or self._line_decoders) and len(messages) > _FIRST_LOOK:
            self._read(messages[:_FIRST_LOOK], places[:_FIRST_LOOK], outcome)
            messages, places = messages[_FIRST_LOOK:], places[_FIRST_LOOK:]
        self._read(messages, places, outcome)
        self._decoders.sort(key=lambda decoder: -decoder.hits)

        sensors = dict.fromkeys(raw.sensor for raw in outcome.raw if raw.sensor not in self._announced)
        self._announced.update(sensors)
        parsed = self._normaliser.parsed(outcome)
        rejects = [Reject(place, cause, values[place]) for place, cause in sorted(outcome.causes.items())]
        return replace(parsed, rejects=rejects, notes=tuple(map(self.reader.describe, sensors)))

    def dump(self) -> dict[str, Any]:
        tables = [list(map(list, roles.items())) for roles in self.reader.tables.values()]
        return {"memory": deepcopy(self._normaliser.memory), "tables": tables}

    def restore(self, state: dict[str, Any]) -> None:
        self._normaliser.memory = deepcopy(state["memory"])
        self._decoders, self._line_decoders = [], {}
        self.reader.set_tables([dict(roles) for roles in state["tables"]])

    def _read(self, messages: Sequence[bytes], places: NDArray[np.int64], outcome: Outcome) -> None:
        left = sorted(self._decode(messages, places, 0, outcome))
        self._credit = min(self._credit + len(left), 12 * _MESSAGES_PER_LESSON)
        rows: dict[Sensor, dict[int, Row]] = defaultdict(dict)
        for place, message, depth in left:
            try:
                found = self.reader.read(message, depth)
            except Unusable as error:
                outcome.causes[place] = str(error)
                continue
            if found is None:
                outcome.skipped += 1
            else:
                rows[found.sensor][place] = found.row
                if found.interim:
                    outcome.interim.add(place)
        outcome.raw.extend(_raw(sensor, found) for sensor, found in rows.items())
        if self._fast:
            self._learn()

    def _learn(self) -> None:
        for line, plan in self.reader.line_examples.items():
            if line not in self._line_decoders and self.reader.catalogue.is_first_of_its_width(line[0]):
                self._line_decoders[line] = LineDecoder(plan, *line)
        for flat in self.reader.take_examples():
            if self._credit >= _MESSAGES_PER_LESSON:
                self._credit -= _MESSAGES_PER_LESSON
                decoders.learn(self._decoders, flat, self.reader.plan)

    def _decode(
        self, messages: Sequence[bytes], places: NDArray[np.int64], depth: int, outcome: Outcome
    ) -> list[tuple[int, bytes, int]]:
        """Run the compiled decoders. Returns what is left, with its place and its depth in envelopes."""
        left = []
        if messages and messages[0][:1] == b"\0":
            messages = [unframed(message) for message in messages]
        compiled: list[decoders.Decoder | LineDecoder] = [*self._decoders, *self._line_decoders.values()]
        for decoder in compiled:
            if not messages or (decoder.plan.carriers and depth == MAX_ENVELOPES):
                continue
            columns, refused = decoder.take(messages)
            if len(refused) == len(messages):
                continue
            taken = np.delete(places, refused) if refused else places
            outcome.interim.update(_interim_places(decoder.plan, columns, taken))
            if decoder.plan.sensor:
                fields = {
                    name: columns[path] for name, path in decoder.plan.fields.items() if path in columns
                }
                outcome.raw.append(Raw(decoder.plan.sensor, taken, fields))
            else:
                lines: Any = next(columns[path] for path in decoder.plan.carriers if path in columns)
                left += self._decode(list(map(str.encode, lines)), taken, depth + 1, outcome)
            messages, places = [messages[position] for position in refused], places[refused]
        return left + [
            (place, message, depth) for place, message in zip(places.tolist(), messages, strict=True)
        ]


def _interim_places(plan: Plan, columns: dict[Path, Field], places: NDArray[np.int64]) -> list[int]:
    interim = np.full(len(places), plan.tagged_interim)
    for path in columns.keys() & plan.origins:
        origins: Any = columns[path]
        interim |= (origins if isinstance(origins, Words) else Words.of(origins)).where(is_interim)
    return list(places[interim].tolist())


def _size_fault(value: bytes | None) -> str | None:
    if not value:
        return "the message is null" if value is None else "the message is empty"
    if len(value) > MAX_MESSAGE_BYTES:
        return f"the message has {len(value):,} bytes; the limit is {MAX_MESSAGE_BYTES:,}"
    return None


def _raw(sensor: Sensor, rows: dict[int, Row]) -> Raw:
    names = set().union(*rows.values())
    fields = {name: [row.get(name) for row in rows.values()] for name in names}
    return Raw(sensor, np.fromiter(rows, np.int64, len(rows)), fields)
