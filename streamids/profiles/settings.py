"""What the profile stage keeps, and what it knows of the outside."""

from pathlib import Path

from pydantic import Field

from streamids.settings import Settings


class ProfileSettings(Settings):
    indicators: tuple[Path, ...] = Field(
        (), description="Known-bad addresses, networks and domains: a plain list, or Zeek's intel format."
    )
    popular_domains: Path | None = Field(
        None, description="A list of domains that replaces the built-in list of popular ones."
    )
    profile_memory: int = Field(
        512, ge=1, description="Megabytes for host profiles, the search for findings included."
    )
