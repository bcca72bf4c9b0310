"""The label that stands for each id, which settles late, repeated and corrected labels."""

from collections import OrderedDict
from typing import Any, NamedTuple

CAPACITY = 100_000


class Entry(NamedTuple):
    time: float
    label: int
    attack_class: str | None
    versions: list[list[int]]
    """For an alert: where the versions of it that were labelled are, as [partition, offset]."""


class Ledger:
    """Forgets the ids that were labelled longest ago."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, Entry] = OrderedDict()

    def get(self, labelled_id: str) -> Entry | None:
        return self._entries.get(labelled_id)

    def record(self, labelled_id: str, entry: Entry) -> bool:
        """Return False if a later label stands. Between equal times, the last to arrive wins."""
        standing = self.get(labelled_id)
        if standing and standing.time > entry.time:
            return False
        self._entries[labelled_id] = entry
        self._entries.move_to_end(labelled_id)
        if len(self._entries) > CAPACITY:
            self._entries.popitem(last=False)
        return True

    def dump(self) -> list[list[object]]:
        return [[labelled_id, *entry] for labelled_id, entry in self._entries.items()]

    def restore(self, stored: list[list[Any]]) -> None:
        self._entries = OrderedDict((labelled_id, Entry(*entry)) for labelled_id, *entry in stored)
