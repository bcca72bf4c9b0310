"""Allow rules: traffic that may be anomalous and still raises no alert."""

import hashlib
import re
import shlex
from datetime import UTC, datetime
from ipaddress import IPv4Network, IPv6Network
from typing import Any, Literal, Self

from pydantic import Field, IPvAnyNetwork, ValidationError, field_validator, model_validator

from streamids.alerts.kinds import Kind
from streamids.errors import StreamidsError
from streamids.settings import Settings

SITE_NAME = r"\w[\w .-]{0,63}"
_LAST_PORT = 65535

Network = IPv4Network | IPv6Network


class AllowRule(Settings):
    """Matches what meets every condition given.

    `model_dump(mode="json")` gives its stored form, and `AllowRule.of` reads that.
    """

    network: IPvAnyNetwork | None = None
    side: Literal["either", "source", "destination"] = "either"
    """The end of the flow that must be in `network`."""
    peer: IPvAnyNetwork | None = None
    """Where the other end must be."""
    domain: str | None = None
    """With its subdomains."""
    port: int | str | None = None
    """The destination port, or a range such as 6000-6010."""
    protocol: str | None = Field(None, pattern=r"^[A-Za-z][A-Za-z0-9+./-]{0,31}$")
    site: str | None = Field(None, pattern=f"^{SITE_NAME}$")
    kind: Kind | None = None
    expires: datetime | None = None
    """Compared with the flow's own end time, so that a backlog is treated like live traffic."""
    reason: str | None = Field(None, max_length=500)

    @field_validator("protocol")
    @classmethod
    def _lower_case(cls, name: str | None) -> str | None:
        return name and name.lower()

    @field_validator("domain")
    @classmethod
    def _as_in_dns(cls, given: str | None) -> str | None:
        if given is None:
            return None
        name = given.strip().lower().removeprefix("*").strip(".").encode("idna").decode()
        if not re.fullmatch(r"([\w-]+\.)*[\w-]*[a-z][\w-]*", name):
            raise ValueError("not a domain name such as example.com")
        return name

    @field_validator("port")
    @classmethod
    def _port_or_range(cls, given: int | str | None) -> int | str | None:
        if given is None:
            return None
        ends = re.fullmatch(r"(\d{1,5})(?: ?- ?(\d{1,5}))?", str(given).strip())
        if not ends or not (first := int(ends[1])) <= (last := int(ends[2] or first)) <= _LAST_PORT:
            raise ValueError(f"not a port up to {_LAST_PORT}, or a range such as 6000-6010")
        return first if first == last else f"{first}-{last}"

    @field_validator("expires")
    @classmethod
    def _utc_unless_stated(cls, moment: datetime | None) -> datetime | None:
        return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if self.network is None and (self.side != "either" or self.peer):
            raise ValueError(f"{'peer' if self.peer else 'side'} needs a network")
        if not self.conditions:
            raise ValueError("a rule needs a network, a port or a protocol, or a domain, a site or a kind")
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
        """Read `network=10.0.0.0/8 port=22 protocol=tcp expires=2030-01-31 reason='nightly backup'`."""
        try:
            pairs = [word.partition("=") for word in shlex.split(text)]
        except ValueError:
            raise StreamidsError(f"bad allow rule {text!r}: a quotation is not closed") from None
        fields = {name.lower(): value for name, _, value in pairs}
        if len(fields) < len(pairs) or not all(fields.values()):
            raise StreamidsError(
                f"bad allow rule {text!r}: give each condition once, as in 'network=10.0.0.5 port=22'"
            )
        return cls.of(**fields)

    @property
    def ports(self) -> range | None:
        if self.port is None:
            return None
        ends = str(self.port).split("-")
        return range(int(ends[0]), int(ends[-1]) + 1)

    @property
    def orientations(self) -> list[tuple[Network | None, Network | None]]:
        """The networks of source and destination, for each way round that the rule applies."""
        ways = {"source": (self.network, self.peer), "destination": (self.peer, self.network)}
        return [way for side, way in ways.items() if self.side in (side, "either")]

    @property
    def conditions(self) -> str:
        given = self.model_dump(mode="json", exclude_defaults=True, exclude={"expires", "reason"})
        return " ".join(f"{name}={shlex.quote(str(value))}" for name, value in given.items())

    @property
    def id(self) -> str:
        """Depends on the conditions alone, so that allowing the same traffic again sets its expiry."""
        return "rule-" + hashlib.sha256(self.conditions.encode()).hexdigest()[:10]

    def __str__(self) -> str:
        expiry = f" expires={self.expires.isoformat()}" if self.expires else ""
        return self.conditions + expiry + (f" reason={shlex.quote(self.reason)}" if self.reason else "")
