"""Settings of the BIRCH and SVM detectors."""

from pydantic import Field

from streamids.settings import Settings


class BirchSettings(Settings):
    birch_threshold: float = Field(0.5, gt=0, description="Largest radius of a BIRCH cluster.")
