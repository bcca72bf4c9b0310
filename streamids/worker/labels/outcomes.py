"""What can become of a label."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from streamids.alerts.scored import Example
from streamids.pipeline.labelled_examples import GivenVerdict

Outcome = Literal["taught", "repeated", "superseded", "waiting", "expired", "unknown", "invalid"]


class Flow(NamedTuple):
    """A labelled flow, found again."""

    id: str
    example: Example
    verdict: GivenVerdict | None
    inline_label: int


@dataclass(frozen=True)
class Miss:
    outcome: Outcome
    cause: str
