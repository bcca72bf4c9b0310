"""Everything that decides what one stream makes of its input."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from streamids.alerts.settings import AlertSettings
from streamids.detectors.settings import DetectorSettings
from streamids.features.settings import FeatureSettings
from streamids.formats.settings import FormatSettings
from streamids.profiles.settings import ProfileSettings
from streamids.settings import Settings


class StreamSettings(Settings):
    detection: DetectorSettings = Field(default_factory=DetectorSettings)
    baseline: tuple[Path, ...] = Field((), description="Known-good traffic that a new model starts from.")
    model: Path | None = Field(None, description="A saved model that a new stream starts from.")
    label_requests_per_hour: int = Field(
        10, ge=0, description="Most label requests that a partition publishes per hour of traffic."
    )
    formats: FormatSettings = Field(default_factory=FormatSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    profiles: ProfileSettings = Field(default_factory=ProfileSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self.baseline and self.model:
            raise ValueError("give --baseline or --model, not both")
        return self

    def with_detection(self, **changes: Any) -> Self:
        return self.model_copy(update={"detection": self.detection.model_copy(update=changes)})
