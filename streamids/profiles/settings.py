"""What the profile stage keeps, and what it knows of the outside."""

from pathlib import Path

from pydantic import Field, field_validator

from streamids.settings import Settings


class ProfileSettings(Settings):
    indicators: tuple[Path, ...] = Field(
        (), description="Known-bad addresses, networks and domains: a plain list, or Zeek's intel format."
    )
    popular_domains: Path | None = Field(
        None, description="A list of domains that replaces the built-in list of popular ones."
    )
    profile_memory: int = Field(
        512, ge=1, description="Megabytes for a partition of host profiles, its search included."
    )

    @field_validator("indicators", "popular_domains")
    @classmethod
    def _exist(cls, given: tuple[Path, ...] | Path | None) -> tuple[Path, ...] | Path | None:
        """A worker that stands by must not fail only when it takes over the profiles."""
        for path in given if isinstance(given, tuple) else filter(None, [given]):
            if not path.exists() or path.is_dir():
                raise ValueError(f"there is no file {path}")
        return given
