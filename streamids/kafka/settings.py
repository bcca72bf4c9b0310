"""Which cluster, which topics, and how to be let in."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from streamids.settings import Settings

# The guarantee rests on these, so they cannot be passed through.
ESSENTIAL_PROPERTIES = frozenset(
    {
        "acks",
        "auto.commit.enable",
        "auto.offset.reset",
        "bootstrap.servers",
        "delivery.report.only.error",
        "enable.auto.commit",
        "enable.auto.offset.store",
        "enable.idempotence",
        "enable.partition.eof",
        "group.id",
        "isolation.level",
        "metadata.broker.list",
        "request.required.acks",
        "transactional.id",
    }
)
_MSK_HOST = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")
_PYTHON_PROPERTIES = ("default.topic.config", "logger", "on_commit", "on_delivery")


def _addresses(text: str) -> str:
    addresses = [address.strip() for address in text.split(",")]
    for address in addresses:
        match = re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\])(?::([0-9]{1,5}))?", address)
        if not match or not 0 < int(match[1] or 9092) < 65536:
            raise ValueError("must be HOST:PORT, or several with commas between")
    return ",".join(addresses)


def _prefix(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", text):
        raise ValueError("must be at most 200 letters, digits, dots, dashes or underscores")
    return text


def _unreserved(properties: dict[str, str]) -> dict[str, str]:
    properties = {name.strip(): value for name, value in properties.items()}
    if reserved := sorted(
        (ESSENTIAL_PROPERTIES | {"partition.assignment.strategy"}).intersection(
            name.removeprefix("topic.") for name in properties
        )
    ):
        raise ValueError(f"streamids sets {reserved[0]} itself")
    if code := [name for name in properties if name.endswith("_cb") or name in _PYTHON_PROPERTIES]:
        raise ValueError(f"{code[0]} takes a Python object, so it cannot be given as text")
    return properties


ProfilePartitions = Annotated[
    int,
    Field(
        ge=1,
        le=64,
        description="Spread the host profiles over this many partitions, if the deployment has fewer.",
    ),
]


class KafkaSettings(Settings):
    broker: Annotated[str, AfterValidator(_addresses)] = Field(
        "127.0.0.1:9092", description="Kafka's address, HOST:PORT; several with commas between."
    )
    prefix: Annotated[str, AfterValidator(_prefix)] = Field(
        "streamids", description="Start of the topics' names, and the consumer group."
    )
    security_protocol: Annotated[
        Literal["auto", "plaintext", "ssl", "sasl_plaintext", "sasl_ssl"],
        BeforeValidator(lambda text: str(text).lower()),
    ] = Field("auto", description="auto is sasl_ssl with a user name, ssl with a TLS file, else plaintext.")
    tls_ca: Path | None = Field(None, description="Authority that signed the brokers' certificates (PEM).")
    tls_cert: Path | None = Field(None, description="Client certificate for mutual TLS (PEM).")
    tls_key: Path | None = Field(None, description="Its private key (PEM), if not in the same file.")
    tls_key_password: SecretStr | None = Field(None, description="Password of that key.")
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "AWS_MSK_IAM"],
        BeforeValidator(lambda text: str(text).upper()),
    ] = Field("SCRAM-SHA-512", description="How the password is checked. AWS_MSK_IAM needs none.")
    sasl_username: str | None = Field(None, description="User name for SASL.")
    sasl_password: SecretStr | None = Field(
        None, description="Its password. Prefer STREAMIDS_SASL_PASSWORD: other users can see flags."
    )
    aws_region: str | None = Field(
        None, description="Region for AWS_MSK_IAM. Default: the one in the broker's name."
    )
    kafka_property: Annotated[dict[str, str], AfterValidator(_unreserved)] = Field(
        default_factory=dict,
        repr=False,
        description="Any librdkafka property, for every client (repeatable).",
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.sasl_username) != bool(self.sasl_password):
            raise ValueError("--sasl-username and --sasl-password go together")
        if self.tls_key and not self.tls_cert:
            raise ValueError("--tls-key needs --tls-cert")
        if self.uses_iam and (self.sasl_username or self.protocol != "sasl_ssl"):
            raise ValueError("AWS_MSK_IAM takes no user name, and works only over sasl_ssl")
        if self.uses_iam and not self.iam_region:
            raise ValueError("AWS_MSK_IAM needs --aws-region, as the broker's name does not show one")
        if self._lacks_token_source:
            raise ValueError(
                "OAUTHBEARER needs a source of tokens: the properties sasl.oauthbearer.method=oidc, "
                "sasl.oauthbearer.token.endpoint.url and the client's id and secret; "
                "or, for Amazon MSK, --sasl-mechanism AWS_MSK_IAM"
            )
        if self.sasl_username and not self.protocol.startswith("sasl"):
            raise ValueError(f"--security-protocol {self.protocol} takes no user name; use sasl_ssl")
        if (self.tls_ca or self.tls_cert) and not self.protocol.endswith("ssl"):
            raise ValueError(f"--security-protocol {self.protocol} would not use the TLS files")
        return self

    @property
    def uses_iam(self) -> bool:
        return self.sasl_mechanism == "AWS_MSK_IAM"

    @property
    def iam_region(self) -> str | None:
        named = _MSK_HOST.search(self.broker)
        return self.aws_region or (named[1] if named else None)

    @property
    def _lacks_token_source(self) -> bool:
        given = {name: value.lower() for name, value in self.kafka_property.items()}
        return "oauthbearer" in (given.get("sasl.mechanism"), given.get("sasl.mechanisms")) and not (
            self.uses_iam
            or given.get("sasl.oauthbearer.method") == "oidc"
            or given.get("enable.sasl.oauthbearer.unsecure.jwt") in ("true", "t", "1")
        )

    @property
    def protocol(self) -> str:
        if self.security_protocol != "auto":
            return self.security_protocol
        if self.sasl_username or self.uses_iam:
            return "sasl_ssl"
        return "ssl" if self.tls_ca or self.tls_cert else "plaintext"

    def topic(self, name: str) -> str:
        """The full name of one of streamids' own topics."""
        return f"{self.prefix}.{name}"
