"""Kafka clients, configured alike, and errors that a user can act on."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient

from streamids.errors import StreamidsError
from streamids.kafka.diagnosis import hung_up, remedy
from streamids.kafka.msk_iam import iam_login
from streamids.kafka.settings import ESSENTIAL_PROPERTIES, KafkaSettings

Client = TypeVar("Client")
Properties = Mapping[str, Any]

REQUEST_SECONDS = 30.0
# A silent address gets the first; one that refuses gets the second, to try its other IPs.
_SILENCE_SECONDS, _REFUSAL_SECONDS = 8.0, 2.0
_SECRET_NAME = re.compile(r"password|secret|passphrase|jaas|key\.pem|private\.key|oauthbearer\.config")

log = logging.getLogger("streamids.librdkafka")
# librdkafka repeats itself for as long as a fault lasts: only commands that keep a log show it.
log.addHandler(logging.NullHandler())

_EVERY_CLIENT = {
    "client.id": "streamids",
    "logger": log,
    # A new client waits half of this before its first request, and a worker starts a dozen in turn.
    "reconnect.backoff.ms": 20,
    # A frozen broker keeps its connections open. This leaves time to ask the one that takes its place.
    "socket.timeout.ms": 10_000,
}


class AccessDeniedError(StreamidsError):
    """Trying again will not help."""


def new_producer(settings: KafkaSettings, properties: Properties | None = None) -> Producer:
    """An idempotent producer. The user's properties override `properties`."""
    defaults = {"enable.idempotence": True, "partitioner": "murmur2_random", **(properties or {})}
    return _new(Producer, settings, defaults)


def new_consumer(settings: KafkaSettings, properties: Properties | None = None) -> Consumer:
    """A consumer that sees only committed messages, and commits nothing by itself."""
    defaults = {
        "group.id": settings.topic("reader"),
        "isolation.level": "read_committed",
        "enable.auto.commit": False,
        "fetch.queue.backoff.ms": 5,
        **(properties or {}),
    }
    return _new(Consumer, settings, defaults)


def new_admin(settings: KafkaSettings) -> AdminClient:
    return _new(AdminClient, settings, {"allow.auto.create.topics": False})


def check_reachable(settings: KafkaSettings) -> None:
    """Raise one clear line, soon, unless a broker lets us in. librdkafka alone would retry for ever."""
    errors: list[KafkaError] = []
    probe = _new(Producer, settings, {"error_cb": errors.append, "log_level": 0})
    started = time.monotonic()
    while True:
        try:
            # Short at first, to see a refusal soon; then longer, for a cluster that is busy or far away.
            waited = time.monotonic() - started
            probe.list_topics(timeout=max(0.5, min(waited / 2, _SILENCE_SECONDS - waited)))
            return
        except KafkaException:
            probe.poll(0)
        causes = [error for error in errors if error.code() != KafkaError._ALL_BROKERS_DOWN]
        denied = [error for error in causes if error.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL)]
        all_down = len(causes) < len(errors)
        if denied or time.monotonic() - started > (_REFUSAL_SECONDS if all_down else _SILENCE_SECONDS):
            break
    if causes:
        reason = describe(settings, (denied or causes)[-1])
    elif all_down:
        reason = hung_up(settings)
    else:
        reason = f"no answer in {_SILENCE_SECONDS:.0f} s. Check --broker, and any firewall on the way."
    raise StreamidsError(f"Cannot connect to Kafka at {settings.broker}: {reason}")


def send_one(
    settings: KafkaSettings, topic: str, key: str, value: bytes, partition: int = -1
) -> tuple[int, int]:
    """Write a message, and return its partition and offset."""
    reports: list[tuple[KafkaError | None, Message]] = []
    producer = new_producer(settings, {"message.timeout.ms": int(REQUEST_SECONDS * 1000), "linger.ms": 0})
    with explained(settings, f"write to {topic}"):
        producer.produce(topic, value, key, partition, on_delivery=lambda *report: reports.append(report))
        producer.flush()
        ((error, message),) = reports
        if error:
            raise KafkaException(error)
    return message.partition() or 0, message.offset() or 0


@contextmanager
def explained(settings: KafkaSettings, doing: str) -> Iterator[None]:
    """Turn Kafka's errors into "Cannot <doing>: <cause>"."""
    try:
        yield
    except KafkaException as failure:
        kind = AccessDeniedError if _is_denial(failure.args[0]) else StreamidsError
        raise kind(f"Cannot {doing}: {describe(settings, failure.args[0])}") from None


def describe(settings: KafkaSettings, error: KafkaError) -> str:
    """One line, with no secret in it."""
    text = " ".join(_redact(settings, error.str()).split())
    if _is_denial(error):
        return f"{text.rstrip('.')}. This account lacks an ACL; docs/kafka.md lists those needed."
    return remedy(error.str()) or text


def _is_denial(error: KafkaError) -> bool:
    return error.name().endswith("AUTHORIZATION_FAILED")


def _new(kind: Callable[[dict[str, Any]], Client], settings: KafkaSettings, defaults: Properties) -> Client:
    """Tuning that librdkafka refuses beside the user's properties gives way to them."""
    own, login = {**_EVERY_CLIENT, **defaults}, iam_login(settings) if settings.uses_iam else {}
    with explained(settings, "set up a Kafka client"):
        while True:
            try:
                return kind({**own, **_connection(settings), **login, **settings.kafka_property})
            except (TypeError, ValueError) as refusal:
                raise KafkaException(KafkaError(KafkaError._INVALID_ARG, str(refusal))) from None
            except KafkaException as refusal:
                named = [name.strip(".") for name in re.findall(r"[\w.]+", refusal.args[0].str())]
                tuning = own.keys() - settings.kafka_property.keys() - ESSENTIAL_PROPERTIES
                if not (clash := next((name for name in named if name in tuning), None)):
                    raise
                del own[clash]


def _connection(settings: KafkaSettings) -> dict[str, str]:
    for path in filter(None, (settings.tls_ca, settings.tls_cert, settings.tls_key)):
        if not path.exists():
            raise StreamidsError(f"The TLS file {path} does not exist")
    given = {
        "bootstrap.servers": settings.broker,
        "security.protocol": settings.protocol,
        "ssl.ca.location": settings.tls_ca,
        "ssl.certificate.location": settings.tls_cert,
        "ssl.key.location": settings.tls_key or settings.tls_cert,
        "ssl.key.password": settings.tls_key_password and settings.tls_key_password.get_secret_value(),
        "sasl.mechanism": settings.sasl_username and settings.sasl_mechanism,
        "sasl.username": settings.sasl_username,
        "sasl.password": settings.sasl_password and settings.sasl_password.get_secret_value(),
    }
    return {name: str(value) for name, value in given.items() if value}


def _redact(settings: KafkaSettings, text: str) -> str:
    for name, value in (_connection(settings) | settings.kafka_property).items():
        if value and _SECRET_NAME.search(name):
            text = text.replace(value, "***")
    return text
