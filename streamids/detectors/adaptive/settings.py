"""Settings of the `adaptive` detector."""

from pydantic import Field

from streamids.settings import Settings


class AdaptiveSettings(Settings):
    false_alarm_rate: float = Field(
        0.001, gt=0, lt=0.5, description="adaptive: share of ordinary flows that may be flagged."
    )
