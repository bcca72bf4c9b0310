"""What people have done about an alert. Unlike a label, none of it reaches a model."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

State = Literal["new", "acknowledged", "resolved", "dismissed"]
Severity = Literal["low", "medium", "high", "critical"]


class Triage(BaseModel):
    """A message of the `triage` topic: a change of state, a note, or both."""

    model_config = ConfigDict(str_strip_whitespace=True, frozen=True, allow_inf_nan=False)

    id: str = Field(min_length=1, max_length=300)
    state: State | None = None
    note: str | None = Field(None, min_length=1, max_length=10_000)
    severity: Severity | None = None
    """The alert's, as its author saw it."""
    by: str | None = Field(None, max_length=200)
    time: float = Field(0, ge=0, lt=1e11)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.state or self.note):
            raise ValueError("give a state or a note")
        return self

    @property
    def key(self) -> str:
        """Each message has its own, so that compaction keeps the whole history."""
        return f"{self.id}/{self.time:.6f}"
