"""Kafka messages, or the lines of a JSON file, to records. Each record is recognised on its own."""

from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.formats.codecs.messages import Codecs
from streamids.formats.fast_path import FastPath, Left
from streamids.formats.normalise import Normaliser, Outcome, Raw
from streamids.formats.one_message import MessageReader, Row
from streamids.formats.origins import is_interim
from streamids.formats.parts import Parts
from streamids.formats.records import Parsed, Reject
from streamids.formats.sensor import Sensor
from streamids.formats.settings import FormatSettings
from streamids.formats.shapes import Unusable
from streamids.formats.splitting import records_in

_FIRST_LOOK = 64


class MessageParser:
    def __init__(self, settings: FormatSettings, *, fast: bool = True) -> None:
        """`fast=False` turns off the compiled decoders, so that tests can compare the two paths."""
        self.reader = MessageReader(settings)
        self._normaliser = Normaliser(settings)
        self._fast_path, self._fast = FastPath(self.reader), fast
        self._codecs = Codecs(self.reader.catalogue)
        self._announced: set[Sensor] = set()

    def parse(self, values: Sequence[bytes | None], origin: str = "") -> Parsed:
        """`origin` is the name of the topic or file, which may say what log this is."""
        outcome = Outcome()
        parts = Parts(values, self.reader.catalogue, outcome)
        messages, places = self._codecs.read(*parts.ordinary(), outcome)
        if self._fast_path.is_empty and len(messages) > _FIRST_LOOK and not parts.has_large:
            self._read_messages(messages[:_FIRST_LOOK], places[:_FIRST_LOOK], parts, outcome)
            messages, places = messages[_FIRST_LOOK:], places[_FIRST_LOOK:]
        self._read_messages(messages, places, parts, outcome)
        parts.renumber()
        if is_interim(origin):
            outcome.interim.update(*(raw.places.tolist() for raw in outcome.raw))

        sensors = dict.fromkeys(raw.sensor for raw in outcome.raw)
        notes = tuple(self.reader.describe(sensor) for sensor in sensors if sensor not in self._announced)
        self._announced.update(sensors)
        self._announced.intersection_update([*self.reader.catalogue.sensors, *self.reader.tables])
        parsed = self._normaliser.parsed(outcome)
        rejects = [Reject(at, cause, parts.written(at)) for at, cause in sorted(outcome.causes.items())]
        return replace(parsed, rejects=rejects, notes=notes, places=parts.places)

    def split(self, message: bytes) -> list[bytes]:
        """The message's records, or the message itself if it will be rejected whole."""
        try:
            return records_in(message, self.reader.catalogue)
        except Unusable:
            return [message]

    def dump(self) -> dict[str, Any]:
        return {"memory": deepcopy(self._normaliser.memory), **self.reader.tables.dump()}

    def restore(self, state: dict[str, Any]) -> None:
        self._normaliser.memory = deepcopy(state["memory"])
        self.reader.restore(state)
        self._fast_path = FastPath(self.reader)

    def _read_messages(
        self, messages: Sequence[bytes], places: NDArray[np.int64], parts: Parts, outcome: Outcome
    ) -> None:
        left = Left()
        # What a decoder takes is one record, so only the rest need be looked into.
        messages, places = self._fast_path.decode(messages, places, outcome, left)
        if messages or parts.has_large:
            self._fast_path.read(*self._codecs.read(*parts.split(messages, places), outcome), outcome, left)
        self._read_and_learn(left, outcome)

    def _read_and_learn(self, left: Left, outcome: Outcome) -> None:
        """Read a few at a time, as their shapes may give a decoder that takes the rest."""
        rows: dict[Sensor, dict[int, Row]] = defaultdict(dict)
        waiting, look = sorted(left.items()), _FIRST_LOOK
        while waiting:
            first, waiting = waiting[:look], waiting[look:]
            self._read(first, rows, outcome)
            if self._fast and self._fast_path.learn(len(first)):
                waiting = sorted(self._fast_path.retry(dict(waiting), outcome).items())
            look *= 2
        outcome.raw.extend(_raw(sensor, found) for sensor, found in rows.items())

    def _read(
        self,
        records: list[tuple[int, tuple[bytes, int]]],
        rows: dict[Sensor, dict[int, Row]],
        outcome: Outcome,
    ) -> None:
        for place, (record, depth) in records:
            try:
                found = self.reader.read(record, depth)
            except Unusable as error:
                outcome.causes[place] = str(error)
                continue
            if found is None:
                outcome.skipped += 1
            else:
                rows[found.sensor][place] = found.row
                if found.interim:
                    outcome.interim.add(place)


def _raw(sensor: Sensor, rows: dict[int, Row]) -> Raw:
    names = set().union(*rows.values())
    fields = {name: [row.get(name) for row in rows.values()] for name in names}
    return Raw(sensor, np.fromiter(rows, np.int64, len(rows)), fields)
