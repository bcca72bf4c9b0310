"""Where the triage page listens, and who may use it."""

from ipaddress import IPv4Address
from typing import Self

from pydantic import Field, IPvAnyAddress, SecretStr, model_validator

from streamids.kafka.settings import KafkaSettings
from streamids.settings import Settings

SHORTEST_TOKEN = 16


class ConsoleSettings(Settings):
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    host: IPvAnyAddress = Field(
        IPv4Address("127.0.0.1"), description="Address of the triage page. Any but loopback needs a token."
    )
    port: int = Field(8420, ge=0, le=65535, description="Its port; 0 picks a free one.")
    token: SecretStr | None = Field(
        None, description="Its access token. Prefer STREAMIDS_TOKEN: other users can see flags."
    )

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if self.token is None:
            if not self.host.is_loopback:
                raise ValueError(f"--host {self.host} opens the page to other machines; set STREAMIDS_TOKEN")
        elif len(text := self.token.get_secret_value()) < SHORTEST_TOKEN or not (
            text.isascii() and text.isprintable()
        ):
            raise ValueError(f"the token must be at least {SHORTEST_TOKEN} printable ASCII characters")
        return self
