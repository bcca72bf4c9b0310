"""Records to the fixed-shape rows that detectors take, and back to named features."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from streamids.features import flow
from streamids.features.catalogue import INDICATOR_LEVEL, INDICATORS
from streamids.features.clock_faults import ClockMonitor
from streamids.features.settings import FeatureSettings
from streamids.features.space import CLASS_SLOTS, HOSTS, NO_CLASS, Features, FeatureSpace, Rows
from streamids.features.vocabulary import Vocabulary
from streamids.formats.records import ATTACK, FLOW, Layout
from streamids.formats.words import Words

# Squares of values within this bound still fit a float32.
LARGEST = 1e15
# The category that a flow gets when its sensor does not give the field.
NOT_GIVEN = {"direction": None, "service": "unknown", "state": "unknown", "tcp_flags": "none"}

Named = dict[str, float | str | None]


def feature_space(layout: Layout) -> FeatureSpace:
    source = flow.FlowFeatures if layout == FLOW else layout
    names = tuple(name for name, _ in source.categorical)
    sizes = tuple(slots for _, slots in source.categorical)
    if layout != FLOW:
        return FeatureSpace(layout.name, source.numeric, names, sizes)
    indicators = tuple((source.numeric.index(name), INDICATOR_LEVEL) for name in INDICATORS)
    return FeatureSpace(
        layout.name, source.numeric, names, sizes, tuple(NOT_GIVEN), logged=True, indicators=indicators
    )


class Encoder:
    def __init__(self, layout: Layout, settings: FeatureSettings) -> None:
        self.space = feature_space(layout)
        self.classes = Vocabulary(CLASS_SLOTS)
        self._vocabularies = [
            Vocabulary(slots, [NOT_GIVEN[name]] if name in self.space.optional else [])
            for name, slots in zip(self.space.categorical, self.space.slots, strict=True)
        ]
        self._flows = flow.FlowFeatures(settings) if layout == FLOW else None

    @property
    def clock_monitor(self) -> ClockMonitor:
        return self._flows.clock_monitor if self._flows else ClockMonitor()

    def features(self, records: pl.DataFrame) -> Features:
        """Of the next records in the stream. This advances the host context."""
        return self._flows.advance(records) if self._flows else self._from_columns(records)

    def rows(self, features: Features, label: pl.Series, attack_class: pl.Series) -> Rows:
        size = len(label)
        codes = np.empty((size, len(self._vocabularies)), np.int32)
        for place, words in enumerate(features.categories):
            codes[:, place] = self._vocabularies[place].encode(words)
        labels = label.to_numpy()
        classes = np.full(size, NO_CLASS, np.int32)
        if attack_class.null_count() < size:
            named = (labels == ATTACK) & attack_class.is_not_null().to_numpy()
            classes[named] = self.classes.encode(attack_class.filter(named))
        return Rows(features.numeric, codes, labels, classes, features.hosts)

    def encode(self, records: pl.DataFrame) -> Rows:
        return self.rows(self.features(records), records["label"], records["attack_class"])

    def named(self, rows: Rows) -> list[Named]:
        """Each row by feature name, in a form that any other encoder of this layout can read."""
        numbers = rows.numeric.astype(object)
        numbers[np.isnan(rows.numeric)] = None
        categories = (
            map(words.name, codes)
            for words, codes in zip(self._vocabularies, rows.codes.T.tolist(), strict=True)
        )
        hosts = rows.hosts.T.tolist() if self._flows else []
        names = self.space.numeric + self.space.categorical + HOSTS[: len(hosts)]
        return [
            dict(zip(names, row, strict=True))
            for row in zip(*numbers.T.tolist(), *categories, *hosts, strict=True)
        ]

    def from_named(self, examples: Sequence[Mapping[str, Any]]) -> Features:
        schema = dict.fromkeys(self.space.numeric + HOSTS, pl.Float64()) | dict.fromkeys(
            self.space.categorical, pl.String()
        )
        columns = {name: [example.get(name) for example in examples] for name in schema}
        return self._from_columns(pl.DataFrame(columns, schema, strict=False))

    def describe(self, place: int, value: float) -> tuple[str, str, float | str | None]:
        """The feature at a place in a row: its name, its plain name, and the value in a person's units."""
        feature = (self.space.numeric + self.space.categorical)[place]
        shown: float | str | None = None if math.isnan(value) else value
        if place >= len(self.space.numeric) and shown is not None:
            shown = self._vocabularies[place - len(self.space.numeric)].name(int(value))
        return feature, *(
            flow.describe(feature, shown) if self._flows else (feature.replace("_", " "), shown)
        )

    def dump_vocabulary(self) -> list[list[str | None]]:
        return [list(words.names) for words in (self.classes, *self._vocabularies)]

    def restore_vocabulary(self, stored: list[list[str | None]]) -> None:
        for words, names in zip((self.classes, *self._vocabularies), stored, strict=True):
            words.names = list(names)

    def compact_context(self) -> None:
        if self._flows:
            self._flows.compact()

    def dump_context(self) -> Any:
        return self._flows.dump() if self._flows else None

    def restore_context(self, stored: Any) -> None:
        if self._flows:
            self._flows.restore(stored)

    def _from_columns(self, frame: pl.DataFrame) -> Features:
        numeric = np.empty((len(self.space.numeric), frame.height), np.float32)
        for values, name in zip(numeric, self.space.numeric, strict=True):
            np.clip(frame[name].to_numpy(), -LARGEST, LARGEST, out=values, casting="unsafe")
        hosts = np.zeros((frame.height, len(HOSTS)), np.int32)
        if self._flows:
            for place, name in enumerate(HOSTS):
                hosts[:, place] = frame[name].cast(pl.Int32, strict=False).fill_null(0).to_numpy()
        categories = [Words.of(frame[name]) for name in self.space.categorical]
        return Features(np.ascontiguousarray(numeric.T), categories, hosts, [])
