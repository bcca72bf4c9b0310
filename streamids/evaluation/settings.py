"""Settings of the grid search."""

from typing import Annotated

from pydantic import Field

from streamids.detectors.settings import DetectorSettings
from streamids.features.settings import FeatureSettings
from streamids.formats.settings import FormatSettings
from streamids.settings import Settings


class GridSettings(Settings):
    widths: tuple[Annotated[float, Field(gt=0, le=4)], ...] = Field(
        (0.2, 0.4, 0.6, 0.8, 1.0), min_length=1, max_length=20, description="Values of --hidden-width to try."
    )
    dropouts: tuple[Annotated[float, Field(ge=0, lt=1)], ...] = Field(
        (0.0, 0.1, 0.2, 0.3, 0.5), min_length=1, max_length=20, description="Values of --dropout to try."
    )
    epochs: int = Field(1, ge=1, le=1000, description="Passes over the training records.")
    detection: DetectorSettings = Field(default_factory=DetectorSettings)
    formats: FormatSettings = Field(default_factory=FormatSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
