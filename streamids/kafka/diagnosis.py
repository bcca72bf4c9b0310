"""librdkafka's reasons for not connecting, in terms of streamids' own options."""

import re

from streamids.kafka.settings import KafkaSettings

_REMEDIES = {
    "Connection refused": "connection refused. Check --broker, and that Kafka is running.",
    "Failed to resolve": "the host name does not resolve. Check --broker.",
    "certificate verify failed": (
        "its certificate is not trusted, or is for another host name. Check --tls-ca and --broker."
    ),
    "alert (bad|unknown) (certificate|ca)|alert certificate": (
        "it wants a client certificate that it trusts. Check --tls-cert and --tls-key."
    ),
    "not valid in current SASL state": "this listener does not use SASL. Leave out --sasl-username.",
    "Unsupported SASL mechanism": "it does not offer this SASL mechanism. Check --sasl-mechanism.",
    "No provider for SASL mechanism GSSAPI": (
        "this build of librdkafka has no Kerberos. Give --sasl-username, or see docs/kafka.md."
    ),
    "Failed to acquire SASL OAUTHBEARER token|OAuth token not set": (
        "no OAUTHBEARER token could be had. Check the token endpoint, and the client's id and secret."
    ),
    "SASL authentication error.*(OAUTHBEARER|invalid_token|Access denied)": (
        "it refused the token. Check the account's rights and, for Amazon MSK, the region."
    ),
    "SASL authentication error": "it refused the user name or password. Check them, and --sasl-mechanism.",
    "SSL connection closed|SSL handshake failed": (
        "the TLS handshake failed. If this listener has no TLS, set --security-protocol."
    ),
    r"ssl\.ca\.location failed": "--tls-ca holds no certificate in PEM.",
    r"ssl\.certificate\.location failed": "--tls-cert holds no certificate in PEM.",
    r"ssl\.key\.location failed|Private key check": (
        "the certificate's private key cannot be read. Check --tls-key and --tls-key-password."
    ),
}


def remedy(reason: str) -> str | None:
    return next((text for pattern, text in _REMEDIES.items() if re.search(pattern, reason)), None)


def hung_up(settings: KafkaSettings) -> str:
    """A broker drops a client that speaks the wrong protocol, and says nothing."""
    lacking = [] if settings.protocol.endswith("ssl") else ["TLS (--tls-ca or --security-protocol)"]
    lacking += [] if settings.protocol.startswith("sasl") else ["SASL (--sasl-username)"]
    hint = f", or it may want {' or '.join(lacking)}" if lacking else ""
    return f"it closed the connection. It may be starting, or not be Kafka{hint}."
