import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException
from pydantic import ValidationError

from streamids.errors import StreamidsError
from streamids.kafka import source
from streamids.kafka.clients import describe, new_consumer, new_producer
from streamids.kafka.settings import KafkaSettings
from tests.programs import free_port

SECRET = "correct-horse"
OBJECTS = ("oauth_cb", "error_cb", "stats_cb", "logger", "on_delivery", "default.topic.config")


def test_a_password_travels_under_tls_unless_told_otherwise():
    assert KafkaSettings(sasl_username="ids", sasl_password=SECRET).protocol == "sasl_ssl"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"broker": f"user:{SECRET}@127.0.0.1:1"}, "HOST:PORT"),
        ({"broker": "127.0.0.1:70000"}, "HOST:PORT"),
        ({"prefix": "two words"}, "letters, digits"),
        ({"sasl_password": SECRET}, "go together"),
        ({"tls_ca": "ca.pem", "security_protocol": "plaintext"}, "would not use"),
        ({"kafka_property": {"isolation.level": "read_uncommitted"}}, "sets isolation.level itself"),
        ({"kafka_property": {"topic.acks": "0"}}, "sets acks itself"),
        *(({"kafka_property": {name: "x"}}, f"{name} takes a Python object") for name in OBJECTS),
    ],
)
def test_unsafe_or_incomplete_settings_are_refused(given, cause):
    with pytest.raises(ValidationError, match=cause) as refusal:
        KafkaSettings(**given)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    "given",
    [{"sasl_username": "ids", "sasl_password": SECRET}, {"kafka_property": {"sasl.password": SECRET}}],
)
def test_secrets_stay_out_of_messages(given):
    settings = KafkaSettings(**given)
    assert SECRET not in repr(settings)
    assert describe(settings, KafkaError(KafkaError._FAIL, f"bad value {SECRET}")) == "bad value ***"


def test_an_unknown_property_is_named():
    with pytest.raises(StreamidsError, match="lingre"):
        new_producer(KafkaSettings(kafka_property={"lingre.ms": "5"}))


@pytest.mark.parametrize(
    "given",
    [
        {"group.protocol": "consumer"},
        {"message.max.bytes": "20000000"},
        {"reconnect.backoff.ms": "5000"},
    ],
    ids=str,
)
def test_streamids_own_tuning_gives_way_to_a_property_that_it_clashes_with(given):
    settings = KafkaSettings(broker=f"127.0.0.1:{free_port()}", kafka_property=given)
    tuning = source.PROPERTIES | {"group.id": "ids", "session.timeout.ms": 20_000}
    with pytest.raises(KafkaException):
        Consumer(tuning | given)
    new_consumer(settings, tuning).close()


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"retries": "0"}, "retries"), ({"security.protocol": "sasl_ssl"}, "no Kerberos")],
)
def test_a_property_that_cannot_work_is_one_error(given, cause):
    with pytest.raises(StreamidsError, match=cause):
        new_producer(KafkaSettings(broker=f"127.0.0.1:{free_port()}", kafka_property=given))
