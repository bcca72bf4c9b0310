"""How alerts are grouped and published."""

import re
from typing import Literal

from pydantic import Field, field_validator

from streamids.alerts.rules import SITE_NAME, AllowRule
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
    site: tuple[str, ...] = Field(
        (), description="The network that input belongs to: TOPIC=NAME, or NAME for files and other topics."
    )

    def site_of(self, topic: str) -> str | None:
        sites = dict(map(_topic_and_site, self.site))
        return sites.get(topic, sites.get(None))

    @field_validator("site")
    @classmethod
    def _one_site_each(cls, entries: tuple[str, ...]) -> tuple[str, ...]:
        sites: dict[str | None, str] = {}
        for topic, site in map(_topic_and_site, entries):
            if topic == "" or not re.fullmatch(SITE_NAME, site):
                raise ValueError("give NAME or TOPIC=NAME; a name is up to 64 letters, digits, spaces or ._-")
            if sites.setdefault(topic, site) != site:
                raise ValueError(f"{topic or 'the input'} cannot belong to both {sites[topic]} and {site}")
        return entries

    @field_validator("allow")
    @classmethod
    def _readable(cls, rules: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return tuple(str(AllowRule.parse(rule)) for rule in rules)
        except StreamidsError as error:
            raise ValueError(str(error)) from None


def _topic_and_site(entry: str) -> tuple[str | None, str]:
    topic, equals, site = entry.rpartition("=")
    return topic.strip() if equals else None, site.strip()
