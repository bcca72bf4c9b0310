"""Runs the decoders that were compiled from earlier records, through any wrappers and envelopes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.formats import decoders
from streamids.formats.cells import Field
from streamids.formats.limits import MAX_ENVELOPES
from streamids.formats.line_decoder import LineDecoder
from streamids.formats.normalise import Outcome, Raw
from streamids.formats.one_message import MessageReader
from streamids.formats.origins import is_interim
from streamids.formats.parts import Batch
from streamids.formats.sensor import Headerless
from streamids.formats.shapes import Path, Plan
from streamids.formats.words import Words
from streamids.formats.wrappers import unwrapped

Left = dict[int, tuple[bytes, int]]
"""What the general path must read: by place, a record and its depth in envelopes."""

# Compiling a decoder costs as much as reading some hundreds of messages without one.
_COMPILING_COST = 200
_MAX_CREDIT = 12 * _COMPILING_COST


class FastPath:
    def __init__(self, reader: MessageReader) -> None:
        self._reader = reader
        self._decoders: list[decoders.Decoder] = []
        self._line_decoders: dict[tuple[Headerless, str], LineDecoder] = {}
        self._credit = _MAX_CREDIT

    @property
    def is_empty(self) -> bool:
        return not (self._decoders or self._line_decoders)

    def read(
        self,
        records: Sequence[bytes],
        places: NDArray[np.int64],
        outcome: Outcome,
        left: Left,
        depth: int = 0,
    ) -> None:
        """Each record goes to `outcome`, or to `left`."""
        records, places = self.decode(records, places, outcome, left, depth)
        inner: dict[int, bytes] = {}
        for place, record in zip(places.tolist(), records, strict=True):
            if depth < MAX_ENVELOPES and (found := unwrapped(record, self._reader.catalogue)):
                inner[place] = found.record
                if is_interim(found.prefix):
                    outcome.interim.add(place)
            else:
                left[place] = record, depth
        if inner:
            self.read(list(inner.values()), np.fromiter(inner, np.int64), outcome, left, depth + 1)

    def decode(
        self,
        records: Sequence[bytes],
        places: NDArray[np.int64],
        outcome: Outcome,
        left: Left,
        depth: int = 0,
    ) -> Batch:
        """Returns what no decoder takes."""
        for decoder in self._compiled():
            plan = decoder.plan
            if not records or (plan.carriers and not plan.sensor and depth == MAX_ENVELOPES):
                continue
            columns, refused = decoder.take(records)
            if len(refused) == len(records):
                continue
            taken = np.delete(places, refused) if refused else places
            outcome.interim.update(_interim_places(plan, columns, taken))
            if plan.sensor:
                fields = {name: columns[path] for name, path in plan.fields.items() if path in columns}
                outcome.raw.append(Raw(plan.sensor, taken, fields))
            elif plan.other_event:
                outcome.skipped += len(taken)
            else:
                lines: Any = next(columns[path] for path in plan.carriers if path in columns)
                self.read(list(map(str.encode, lines)), taken, outcome, left, depth + 1)
            records, places = [records[position] for position in refused], places[refused]
        return records, places

    def retry(self, left: Left, outcome: Outcome) -> Left:
        """Offer records to the decoders again, and return those that are still left."""
        still_left = Left()
        for depth in {depth for _, depth in left.values()}:
            records = {place: record for place, (record, at) in left.items() if at == depth}
            self.read(list(records.values()), np.fromiter(records, np.int64), outcome, still_left, depth)
        return still_left

    def learn(self, slowly_read: int) -> bool:
        """Compile decoders for what the general path has just read, as far as that has earned them.

        Return whether there is a new one.
        """
        reader, before = self._reader, set(self._compiled())
        self._credit = min(self._credit + slowly_read, _MAX_CREDIT)
        for line, plan in reader.line_examples.items():
            if line not in self._line_decoders and reader.catalogue.is_first_of_its_width(line[0]):
                self._line_decoders[line] = LineDecoder(plan, *line)
        for flat in reader.take_examples():
            if self._credit >= _COMPILING_COST:
                self._credit -= _COMPILING_COST
                decoders.learn(self._decoders, flat, reader.plan)
        return not before.issuperset(self._compiled())

    def _compiled(self) -> list[decoders.Decoder | LineDecoder]:
        """The busiest first, as a refusal costs nearly as much as a reading."""
        self._decoders.sort(key=lambda decoder: -decoder.hits)
        for place, decoder in enumerate(self._decoders, 1):
            decoder.tell_apart_from(self._decoders[place:])
        return [*self._decoders, *self._line_decoders.values()]


def _interim_places(plan: Plan, columns: dict[Path, Field], places: NDArray[np.int64]) -> list[int]:
    interim = np.full(len(places), plan.tagged_interim)
    for path in columns.keys() & plan.origins:
        origins: Any = columns[path]
        interim |= (origins if isinstance(origins, Words) else Words.of(origins)).where(is_interim)
    return list(places[interim].tolist())
