"""What the alert code is given for each batch of verdicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict

import polars as pl


class Example(TypedDict):
    """A flow's features by name, so that any partition's model can learn from it."""

    layout: str
    features: dict[str, float | str | None]


class Driver(TypedDict):
    """A feature that drove a score, in the units that a person would use."""

    feature: str
    description: str
    observed: float | str | None
    expected: float | str | None
    share: float


class Evidence(TypedDict):
    id: str
    """The verdict's id."""
    example: Example
    drivers: list[Driver]


@dataclass(frozen=True)
class Scored:
    topic: str
    partition: int
    layout: str
    frame: pl.DataFrame
    """Every record of the batch: its own columns, `offset`, `score`, `threshold`, `anomaly`,
    `warming_up` and `likely_class`; for flows, also `direction` (inbound, outbound, internal,
    external, or null), `failed` (an answer was due and none came, or it was a refusal) and `reply`
    (a one-way sensor's record of the answering side)."""
    evidence: Callable[[Sequence[int]], list[Evidence]]
    """Explains rows of `frame`. It runs the model, so call it once a batch, for a few rows."""
