"""Where datasets are kept, and where they come from."""

from pathlib import Path

import platformdirs
from pydantic import Field

from streamids.settings import Settings


class DatasetSettings(Settings):
    datasets_folder: Path = Field(
        default_factory=lambda: platformdirs.user_cache_path("streamids") / "datasets",
        description="The folder that holds the datasets. Default: in the user's cache.",
    )
    mirror: str | None = Field(
        None, pattern="^https?://", description="Download every file from MIRROR/FILE-NAME instead."
    )
