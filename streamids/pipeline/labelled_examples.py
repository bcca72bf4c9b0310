"""A late label, with all that a stream needs to learn from it."""

import hashlib
from typing import NotRequired, TypedDict

import polars as pl

from streamids.alerts.scored import Example
from streamids.features import flow
from streamids.features.encoder import feature_space
from streamids.features.settings import FeatureSettings
from streamids.features.space import HOSTS
from streamids.formats.records import FLOW, Records


class GivenVerdict(TypedDict):
    score: float | None
    """Not known where only anomalous verdicts are published."""
    anomaly: bool
    warming_up: bool


class LabelledExample(TypedDict):
    id: str
    """The verdict's id. A later labelled example with the same id replaces this one."""
    label: int
    attack_class: str | None
    example: Example
    verdict: NotRequired[GivenVerdict | None]
    """Without it the labelled example trains, and changes no metric."""
    count: NotRequired[bool]
    """False if it is being taught again, or to a stream that began later, and must change no metric."""
    previous: NotRequired[int]
    """The label that the metrics have counted so far: an inline one, or the one being corrected."""


def example_key(labelled: LabelledExample) -> int:
    return int.from_bytes(hashlib.sha256(labelled["id"].encode()).digest()[:4]) % (2**31 - 1) + 1


def example_of(record: Records, settings: FeatureSettings) -> Example:
    """The features of one record read again. Its host context is gone, and is left unknown."""
    space = feature_space(record.layout)
    features = flow.stateless(record.frame, settings) if record.layout == FLOW else record.frame
    return {
        "layout": space.layout,
        "features": features.select(
            *space.numeric, *space.categorical, pl.selectors.by_name(HOSTS, require_all=False)
        ).row(0, named=True),
    }
