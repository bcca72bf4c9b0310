"""How well each attack class is caught, and how well it is named."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import polars as pl

from streamids.detectors.birch.families import FAMILIES
from streamids.features.vocabulary import OTHER, Vocabulary
from streamids.formats.records import ATTACK, BENIGN

UNNAMED = "(unnamed)"
# Further classes are counted together.
MOST_CLASSES = 200


class ClassTally:
    def __init__(self) -> None:
        self._names = Vocabulary(MOST_CLASSES)
        self._counts: Counter[tuple[str | None, bool, str | None]] = Counter()
        """By true class (None for benign), whether flagged, and the class that the verdict named."""

    def add(self, verdicts: pl.DataFrame) -> None:
        """The verdicts are past warm-up."""
        label, anomaly = verdicts["label"], verdicts["anomaly"]
        telling = verdicts.select("label", "attack_class", "anomaly", "likely_class").filter(
            (label == ATTACK) | ((label == BENIGN) & anomaly)
        )
        for truth, name, flagged, named, count in (
            telling.group_by(pl.all(), maintain_order=True).len().rows()
        ):
            actual = self._names.name(self._names.code(name or UNNAMED)) if truth == ATTACK else None
            self._counts[actual, flagged, named if flagged else None] += count

    def results(self) -> dict[str, Any]:
        classes = self._recalls({})
        return {
            "classes": classes,
            "families": self._recalls(FAMILIES) if classes.keys() & FAMILIES.keys() else None,
            "macro_f1": self._macro_f1(),
        }

    def _recalls(self, groups: Mapping[str, str]) -> dict[str, dict[str, float]]:
        records: Counter[str] = Counter()
        caught: Counter[str] = Counter()
        for (actual, flagged, _), count in self._counts.items():
            if actual is not None:
                records[groups.get(actual, actual)] += count
                caught[groups.get(actual, actual)] += count * flagged
        ordered = sorted(records, key=lambda name: (-records[name], name))
        return {name: {"records": records[name], "recall": caught[name] / records[name]} for name in ordered}

    def _macro_f1(self) -> float | None:
        """Over attack classes, or their families where they have them. None if no verdict named one."""
        actuals: Counter[str | None] = Counter()
        claims: Counter[str | None] = Counter()
        hits: Counter[str | None] = Counter()
        for (actual, _, named), count in self._counts.items():
            # An attack of no stated class can show a name neither right nor wrong.
            if actual not in (UNNAMED, OTHER):
                actual, named = (name and FAMILIES.get(name, name) for name in (actual, named))
                actuals[actual] += count
                claims[named] += count
                hits[actual] += count * (actual == named)
        scores = [2 * hits[name] / (actuals[name] + claims[name]) for name in sorted(filter(None, actuals))]
        return sum(scores) / len(scores) if scores and any(claims) else None
