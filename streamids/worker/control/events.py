"""The messages of the control topic. It is compacted, so an event's key says what it replaces."""

import getpass
import hashlib
from time import time as now
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from streamids.alerts.rules import AllowRule

# Compaction keeps this many of the older labelled examples, for partitions that appear later.
STANDING_EXAMPLES = 20_000


def current_user() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None


class _Event(BaseModel):
    kind: str
    time: float = Field(default_factory=now)
    by: str | None = Field(default_factory=current_user)

    @property
    def key(self) -> str:
        return self.kind


class Allow(_Event):
    kind: Literal["allow"] = "allow"
    rule: AllowRule

    @property
    def key(self) -> str:
        return self.rule.id


class Revoke(_Event):
    kind: Literal["revoke"] = "revoke"
    rule_id: str

    @property
    def key(self) -> str:
        return self.rule_id


class FindingLabel(_Event):
    """A benign label ends the finding with this key, and any other label brings it back."""

    kind: Literal["finding_label"] = "finding_label"
    finding: str
    finding_kind: str
    benign: bool

    @property
    def key(self) -> str:
        return "finding-" + hashlib.sha256(f"{self.finding_kind} {self.finding}".encode()).hexdigest()[:32]


class Freeze(_Event):
    kind: Literal["freeze"] = "freeze"
    frozen: bool


class Checkpoint(_Event):
    """Has every partition take a snapshot now."""

    kind: Literal["checkpoint"] = "checkpoint"


class SnapshotName(BaseModel):
    stage: str
    topic: str
    partition: int
    bookmark: str


class Replacement(BaseModel):
    """`topic` and `partition` say whose models are replaced. Null stands for all."""

    topic: str | None
    partition: int | None
    snapshot: SnapshotName


class Adopt(_Event):
    """Only for the partitions that exist when it is sent."""

    kind: Literal["import", "rollback"]
    replacements: list[Replacement]


class NamedFeatures(BaseModel):
    layout: str
    features: dict[str, int | float | str | None]


class GivenVerdict(BaseModel):
    score: float | None
    anomaly: bool
    warming_up: bool


class CheckedExample(BaseModel):
    """A `pipeline.labelled_examples.LabelledExample`. One that could not be learnt would stop every worker,
    again and again."""

    id: str
    label: Literal[0, 1]
    attack_class: str | None
    example: NamedFeatures
    verdict: GivenVerdict | None
    previous: Literal[-1, 0, 1]


class Teach(_Event):
    """`time` and `by` are the label's."""

    kind: Literal["lesson"] = "lesson"
    serial: int
    lesson: CheckedExample

    @property
    def key(self) -> str:
        return f"lesson-{self.serial % STANDING_EXAMPLES}"


Event = Allow | Revoke | FindingLabel | Freeze | Checkpoint | Adopt | Teach
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
