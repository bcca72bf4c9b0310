"""How input is read."""

from pydantic import Field

from streamids.settings import Settings


class FormatSettings(Settings):
    format: str | None = Field(None, description="Input format. Default: recognised from the content.")
