"""How alerts are grouped and published."""

from typing import Literal

from pydantic import Field, field_validator

from streamids.alerts.rules import AllowRule
from streamids.errors import StreamidsError
from streamids.settings import Settings

AlertFormat = Literal["native", "ecs", "ocsf"]


class AlertSettings(Settings):
    alert_format: AlertFormat = Field(
        "native", description="Shape of published alerts: native, ECS events or OCSF Detection Findings."
    )
    alert_update_seconds: float = Field(
        10, ge=0, description="Least time between two updates of an alert, unless its severity rises."
    )
    alert_quiet_seconds: float = Field(
        1800, gt=0, description="An alert closes after this long without a flow."
    )
    allow: tuple[str, ...] = Field(
        (), description="Raise no alert for this traffic, e.g. 'network=10.0.0.5 port=22 protocol=tcp'."
    )

    @field_validator("allow")
    @classmethod
    def _readable(cls, rules: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(str(AllowRule.parse(rule)) for rule in rules)
        except StreamidsError as error:
            raise ValueError(str(error)) from None
