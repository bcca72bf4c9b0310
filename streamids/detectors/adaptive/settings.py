"""Settings of the `adaptive` detector."""

from pydantic import Field

from streamids.detectors.adaptive.tuning import DEFAULT_RATE
from streamids.settings import Settings


class AdaptiveSettings(Settings):
    false_alarm_rate: float = Field(
        DEFAULT_RATE, gt=0, lt=0.5, description="adaptive: share of ordinary flows that may be flagged."
    )
