"""Whom to tell, and of what."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr

from streamids.kafka.settings import KafkaSettings
from streamids.settings import Settings
from streamids.worker.monitoring.settings import LogSettings

# An address may hold commas of its own, as between an e-mail's recipients.
_BETWEEN_ADDRESSES = re.compile(r"[\s,]+(?=[a-z][a-z0-9+.-]*://)", re.IGNORECASE)


def _each_once(given: tuple[SecretStr, ...]) -> tuple[SecretStr, ...]:
    urls = (url.strip() for item in given for url in _BETWEEN_ADDRESSES.split(item.get_secret_value()))
    return tuple(map(SecretStr, dict.fromkeys(filter(None, urls))))


class NotifySettings(Settings):
    to: Annotated[tuple[SecretStr, ...], AfterValidator(_each_once)] = Field(
        (),
        description="An http(s) or Apprise URL (repeatable). Prefer STREAMIDS_TO: other users can see flags.",
    )
    min_severity: Annotated[
        Literal["low", "medium", "high", "critical"], BeforeValidator(lambda text: str(text).lower())
    ] = Field("medium", description="Tell of alerts of this severity and above.")
    console_url: HttpUrl | None = Field(None, description="The triage page's address, for links in messages.")
    stopped_seconds: float = Field(
        60, ge=0, description="Say that detection has stopped once that has lasted this long."
    )
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    logging: LogSettings = Field(default_factory=LogSettings)
