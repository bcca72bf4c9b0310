"""How input is read."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from streamids.settings import Settings


class FormatSettings(Settings):
    format: str | None = Field(
        None, description="Input format, such as zeek or table. Default: recognised from the content."
    )
    fields: tuple[str, ...] = Field((), description="Field names, in order, of lines that have no header.")
    columns: dict[str, str] = Field(
        default_factory=dict, description="Read a column of your own as a flow field: src_ip=client."
    )
    label_column: str | None = Field(None, description="The column that holds labels. Default: label.")
    benign_labels: tuple[str, ...] = Field((), description="More labels that mean benign.")
    ignore: tuple[str, ...] = Field((), description="Columns to leave out.")
    categorical: tuple[str, ...] = Field((), description="Columns of a table that hold categories.")
    date_order: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read a date like 04/01/2018."
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="How to read a number like 1,234 in a file. Default: as the file's other numbers."
    )
    time_zone: str = Field("UTC", description="The zone of times that state none, such as Europe/Prague.")
    schema_registry: str | None = Field(
        None, repr=False, description="URL of the Schema Registry, for messages in Avro or Protobuf."
    )
    schema_registry_property: dict[str, str] = Field(
        default_factory=dict,
        repr=False,
        description="A property of the registry's client, such as basic.auth.user.info (repeatable).",
    )

    @field_validator("schema_registry")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and not all(part.strip().startswith(("http://", "https://")) for part in url.split(",")):
            raise ValueError("the address must start with http:// or https://")
        return url

    @field_validator("fields")
    @classmethod
    def _split_pasted_line(cls, fields: tuple[str, ...]) -> tuple[str, ...]:
        """AWS and Zeek both show their fields on one line, with blanks between."""
        fields = tuple(fields[0].split()) if len(fields) == 1 else fields
        if len(set(fields)) < len(fields):
            raise ValueError("each field needs a name of its own")
        return fields

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone; use a name like Europe/Prague") from None
        return name
