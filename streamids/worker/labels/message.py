"""A message of the `labels` topic."""

from typing import Annotated, Literal

from pydantic import (
    AliasChoices,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from streamids.errors import StreamidsError

LARGEST = 64 << 10
# A label from the future could not be corrected until then.
_CLOCK_SKEW_SECONDS = 3600


class Label(BaseModel):
    """Other fields are allowed, and ignored."""

    model_config = ConfigDict(str_strip_whitespace=True, frozen=True, populate_by_name=True)

    id: str = Field(min_length=1, max_length=300)
    label: Annotated[Literal["benign", "attack"], BeforeValidator(lambda text: str(text).strip().lower())]
    attack_class: str | None = Field(
        None, max_length=100, validation_alias=AliasChoices("attack_class", "class")
    )
    by: str | None = Field(None, max_length=200)
    time: AwareDatetime | None = None


def read_label(raw: bytes | None) -> Label:
    if not raw:
        raise StreamidsError("the message is empty")
    if len(raw) > LARGEST:
        raise StreamidsError(f"the message has {len(raw):,} bytes; the limit is {LARGEST:,}")
    try:
        return Label.model_validate_json(raw.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        problem = error.errors()[0]
        raise StreamidsError(": ".join([*map(str, problem["loc"]), problem["msg"]])) from None


def label_time(label: Label, written: float) -> float:
    """`written` is the Kafka timestamp of its message."""
    seconds = label.time.timestamp() if label.time else written
    if seconds > written + _CLOCK_SKEW_SECONDS:
        raise StreamidsError("time: it is more than an hour in the future")
    return seconds
