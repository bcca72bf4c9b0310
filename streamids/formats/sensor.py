"""What a sensor or dataset declares about itself. See sensors/zeek.py for a full example."""

import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal

import polars as pl

from streamids.formats.cells import Cells, Columns
from streamids.formats.labels import Meaning, by_keyword
from streamids.formats.names import NameReader
from streamids.formats.records import FLOW, Layout
from streamids.formats.words import Mask

_PUNCTUATION = re.compile(r"[\W_]+")


def fold(name: str) -> str:
    """Make `id.orig_h`, `id_orig_h` and `ID Orig H` one name."""
    return _fold_short(name) if len(name) < 100 else name


@lru_cache(maxsize=4096)
def _fold_short(name: str) -> str:
    return _PUNCTUATION.sub("", name).casefold()


def names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


@dataclass(frozen=True)
class Headerless:
    """Lines that a sensor writes without a header, known by their width and their first cells."""

    fields: tuple[str, ...]
    opening: str
    """A pattern for the start of the line, with its cells joined by commas."""


@dataclass(frozen=True, eq=False)
class Sensor:
    """Field names match in any letter case and punctuation; `a.b` also matches `b` nested in `a`."""

    name: str
    marks: tuple[str, ...]
    """Fields whose presence identifies a record. `a|b` asks for either."""
    numbers: tuple[str, ...]
    """The numeric and time fields that `normalise` reads."""
    texts: tuple[str, ...]
    normalise: Callable[[Cells], Columns] | None
    """None for a log that holds names and no flows."""
    example: Mapping[str, Any]
    """One valid record, for the shared tests, the fuzzer and the benchmark."""
    layout: Layout = FLOW
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Other spellings, each with the field that it stands for, or with "" for none."""
    headerless: tuple[Headerless, ...] = ()
    label: Callable[[str], Meaning] | None = by_keyword
    """Interprets the `label` field, which every sensor has without declaring it."""
    date_order: Literal["day-first", "month-first"] | None = None
    shadowed: tuple[str, ...] = ()
    """Fields that shippers overwrite with objects of their own, which then count as missing."""
    is_other_event: Callable[[Set[str]], bool] | None = None
    """Knows the sensor's other logs by their keys, each given both as written and folded."""
    repeats: Callable[[pl.DataFrame, dict[str, Any]], Mask] | None = None
    """Finds records that repeat earlier ones. The dictionary is its memory, and must stay JSON."""
    lists: Mapping[str, str] = field(default_factory=dict)
    """Text fields that may be arrays, which are joined by commas. Each has the key to read in an object."""
    innermost: tuple[str, ...] = ()
    """Fields that are arrays for a tunnel, outermost first."""
    names: NameReader | None = None
    may_carry_original: bool = False
    """Whether these are a shipper's fields, made from a sensor's record that may still be beside them."""
    has_interim_logs: bool = False
    """Whether only the name of its log tells a report of an open connection from a flow."""

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each folded spelling with its field, in order of preference."""
        fields = (*self.numbers, *self.texts, "label", "attack_class")
        spellings = {fold(name): name for name in fields}
        for spelling, name in self.aliases.items():
            spellings.pop(fold(spelling), None)
            spellings[fold(spelling)] = name
        return {key: name for key, name in spellings.items() if name in fields}

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {key: rank for rank, key in enumerate(self.spellings)}

    @cached_property
    def _marks(self) -> list[set[str]]:
        marks = [{fold(name) for name in mark.split("|")} for mark in self.marks]
        return [mark | {key for key, name in self.spellings.items() if fold(name) in mark} for mark in marks]

    def field_for(self, column: str) -> str | None:
        return self.spellings.get(fold(column))

    def preference(self, column: str) -> tuple[int, bool, str]:
        """Of two columns that spell one field, the one that sorts first by this is read."""
        return self._ranks.get(fold(column), 0), column != self.field_for(column), column

    def matches(self, keys: Set[str]) -> bool:
        return all(not mark.isdisjoint(keys) for mark in self._marks)
