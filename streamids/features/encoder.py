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
from streamids.features.space import CLASS_SLOTS, HOSTS, NO_CLASS, FeatureSpace, Rows
from streamids.features.vocabulary import Vocabulary
from streamids.formats.records import ATTACK, FLOW, Layout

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

    def derive(self, records: pl.DataFrame) -> pl.DataFrame:
        """The feature columns of the next records in the stream. This advances the host context."""
        return self._flows.derive(records) if self._flows else records

    def rows(self, features: pl.DataFrame, label: pl.Series, attack_class: pl.Series) -> Rows:
        numeric = np.empty((len(self.space.numeric), features.height), np.float32)
        for values, name in zip(numeric, self.space.numeric, strict=True):
            np.clip(features[name].to_numpy(), -LARGEST, LARGEST, out=values, casting="unsafe")
        codes = np.empty((features.height, len(self._vocabularies)), np.int32)
        for place, name in enumerate(self.space.categorical):
            codes[:, place] = self._vocabularies[place].encode(features[name])
        labels = label.to_numpy()
        classes = np.full(features.height, NO_CLASS, np.int32)
        if attack_class.null_count() < features.height:
            named = (labels == ATTACK) & attack_class.is_not_null().to_numpy()
            classes[named] = self.classes.encode(attack_class.filter(named))
        hosts = np.zeros((features.height, len(HOSTS)), np.int32)
        if self._flows:
            for place, name in enumerate(HOSTS):
                hosts[:, place] = features[name].cast(pl.Int32, strict=False).fill_null(0).to_numpy()
        return Rows(np.ascontiguousarray(numeric.T), codes, labels, classes, hosts)

    def encode(self, records: pl.DataFrame) -> Rows:
        return self.rows(self.derive(records), records["label"], records["attack_class"])

    def named(self, numeric: Sequence[float], codes: Sequence[float], hosts: Sequence[int] = ()) -> Named:
        """One row by feature name, in a form that any other encoder of this layout can read."""
        numbers = (None if math.isnan(value) else value for value in numeric)
        names = (words.name(int(code)) for words, code in zip(self._vocabularies, codes, strict=True))
        named: Named = dict(zip(self.space.numeric + self.space.categorical, (*numbers, *names), strict=True))
        return named | dict(zip(HOSTS, hosts, strict=False)) if self._flows else named

    def from_named(self, examples: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
        schema = dict.fromkeys(self.space.numeric + HOSTS, pl.Float64()) | dict.fromkeys(
            self.space.categorical, pl.String()
        )
        columns = {name: [example.get(name) for example in examples] for name in schema}
        return pl.DataFrame(columns, schema, strict=False)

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

    def dump_context(self) -> Any:
        return self._flows.dump() if self._flows else None

    def restore_context(self, stored: Any) -> None:
        if self._flows:
            self._flows.restore(stored)
