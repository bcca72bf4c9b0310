"""Keeps track of a batch's records while its messages are taken apart.

A record's place is its message's, shifted left, plus its place in the message. So places sort in input
order whenever a message is split, and are numbered from 0 only at the end.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamids.formats.catalogue import Catalogue
from streamids.formats.limits import MAX_BATCH_BYTES, MAX_MESSAGE_BYTES, MAX_RECORDS
from streamids.formats.normalise import Outcome
from streamids.formats.records import WHOLE, Places
from streamids.formats.shapes import Unusable
from streamids.formats.splitting import records_in

Batch = tuple[Sequence[bytes], NDArray[np.int64]]
"""Messages or records, with their places."""

_SHIFT = MAX_RECORDS.bit_length()


class Parts:
    def __init__(self, values: Sequence[bytes | None], catalogue: Catalogue, outcome: Outcome) -> None:
        self._values, self._catalogue, self._outcome = values, catalogue, outcome
        self._split: dict[int, list[bytes]] = {}
        self._large: list[tuple[int, bytes]] = []
        self.places: Places | None = None

    @property
    def has_large(self) -> bool:
        return bool(self._large)

    def ordinary(self) -> Batch:
        """The messages whose size is that of one record. The others wait for `split`, or are rejected."""
        values: Any = self._values
        places = np.arange(len(values)) << _SHIFT
        if all(values) and max(map(len, values), default=0) <= MAX_MESSAGE_BYTES:
            return values, places
        odd = [at for at, value in enumerate(values) if _size_fault(value, MAX_MESSAGE_BYTES)]
        for at in odd:
            if cause := _size_fault(values[at], MAX_BATCH_BYTES):
                self._outcome.causes[at << _SHIFT] = cause
            else:
                self._large.append((at << _SHIFT, values[at]))
        places = np.delete(places, odd)
        return [values[at] for at in (places >> _SHIFT).tolist()], places

    def split(self, messages: Sequence[bytes], places: NDArray[np.int64]) -> Batch:
        """The records in these messages, and in the large ones."""
        found: dict[int, bytes] = {}
        for place, message in sorted([*zip(places.tolist(), messages, strict=True), *self._large]):
            try:
                records = records_in(message, self._catalogue)
            except Unusable as error:
                self._outcome.causes[place] = str(error)
                continue
            self._outcome.skipped += not records
            if len(records) > 1:
                self._split[place >> _SHIFT] = records
            for at, record in enumerate(records, place):
                if cause := _size_fault(record, MAX_MESSAGE_BYTES):
                    self._outcome.causes[at] = cause
                else:
                    found[at] = record
        return list(found.values()), np.fromiter(found, np.int64, len(found))

    def renumber(self) -> None:
        """Give the outcome's records the numbers 0, 1, 2..."""
        counts = np.ones(len(self._values), np.int64)
        counts[list(self._split)] = list(map(len, self._split.values()))
        firsts = counts.cumsum() - counts
        if self._split:
            messages = np.repeat(np.arange(len(counts)), counts)
            parts = np.where(counts[messages] > 1, np.arange(len(messages)) - firsts[messages], WHOLE)
            self.places = Places(messages, parts)

        def numbers(places: Any) -> Any:
            places = np.asarray(places, np.int64)
            return firsts[places >> _SHIFT] + (places & (1 << _SHIFT) - 1)

        outcome = self._outcome
        outcome.raw = [replace(raw, places=numbers(raw.places)) for raw in outcome.raw]
        outcome.causes = dict(
            zip(numbers(list(outcome.causes)).tolist(), outcome.causes.values(), strict=True)
        )
        outcome.interim = set(numbers(list(outcome.interim)).tolist())

    def written(self, index: int) -> bytes | None:
        """The bytes of the record with this number."""
        if self.places is None:
            return self._values[index]
        message, part = int(self.places.messages[index]), int(self.places.parts[index])
        return self._values[message] if part == WHOLE else self._split[message][part]


def _size_fault(value: bytes | None, limit: int) -> str | None:
    if not value:
        return "the message is null" if value is None else "the message is empty"
    if len(value) > limit:
        return f"the message has {len(value):,} bytes; the limit is {limit:,}"
    return None
