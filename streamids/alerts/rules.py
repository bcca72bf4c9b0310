"""Allow rules: traffic that may be anomalous and still raises no alert."""

import hashlib
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import Field, IPvAnyNetwork, ValidationError, field_validator, model_validator

from streamids.errors import StreamidsError
from streamids.settings import Settings

SITE_NAME = r"\w[\w .-]{0,63}"


class AllowRule(Settings):
    """Matches a flow that meets every condition given.

    `model_dump(mode="json")` gives its stored form, and `AllowRule.of` reads that.
    """

    network: IPvAnyNetwork | None = None
    side: Literal["either", "source", "destination"] = "either"
    """The end of the flow that must be in `network`."""
    port: int | None = Field(None, ge=0, le=65535)
    """The destination port."""
    protocol: str | None = Field(None, pattern=r"^[A-Za-z][A-Za-z0-9+./-]{0,31}$")
    expires: datetime | None = None
    """Compared with the flow's own end time, so that a backlog is treated like live traffic."""

    @field_validator("protocol")
    @classmethod
    def _lower_case(cls, name: str | None) -> str | None:
        return name and name.lower()

    @field_validator("expires")
    @classmethod
    def _utc_unless_stated(cls, moment: datetime | None) -> datetime | None:
        return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if self.network is None and self.port is None and self.protocol is None:
            raise ValueError("a rule needs a network, a port or a protocol")
        if self.network is None and self.side != "either":
            raise ValueError("side needs a network")
        return self

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """Like the constructor, with an error that a user can read."""
        try:
            return cls(**fields)
        except ValidationError as error:
            problem = error.errors()[0]
            where = f"{problem['loc'][0]}: " if problem["loc"] else ""
            cause = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                cause = f"not one of {', '.join(cls.model_fields)}"
            elif problem["type"] == "ip_any_network":
                cause = "not an address, or a network with no host bits set such as 10.1.0.0/16"
            raise StreamidsError(f"bad allow rule: {where}{cause}") from None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `network=10.0.0.0/8 port=22 protocol=tcp expires=2030-01-31`."""
        pairs = [word.partition("=") for word in text.split()]
        fields = {name.lower(): value for name, _, value in pairs}
        if len(fields) < len(pairs) or not all(fields.values()):
            raise StreamidsError(
                f"bad allow rule {text!r}: give each condition once, as in 'network=10.0.0.5 port=22'"
            )
        return cls.of(**fields)

    @property
    def conditions(self) -> str:
        given = self.model_dump(mode="json", exclude_defaults=True, exclude={"expires"})
        return " ".join(f"{name}={value}" for name, value in given.items())

    @property
    def id(self) -> str:
        """Depends on the conditions alone, so that allowing the same traffic again sets its expiry."""
        return "rule-" + hashlib.sha256(self.conditions.encode()).hexdigest()[:10]

    def __str__(self) -> str:
        return self.conditions + (f" expires={self.expires.isoformat()}" if self.expires else "")
