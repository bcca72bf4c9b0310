import pytest
from confluent_kafka import KafkaError
from pydantic import ValidationError

from streamids.errors import StreamidsError
from streamids.kafka.clients import describe, new_producer
from streamids.kafka.settings import KafkaSettings

SECRET = "correct-horse"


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
