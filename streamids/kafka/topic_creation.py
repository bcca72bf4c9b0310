"""Creates topics, with as many of the wanted settings as the cluster's policy allows."""

import logging
from collections.abc import Mapping

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from streamids.kafka.clients import REQUEST_SECONDS, explained
from streamids.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

Config = Mapping[str, str]

# State on a topic that is not compacted would expire. All other settings are preferences.
COMPACT = {"cleanup.policy": "compact"}
_REFUSALS = KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG, KafkaError.INVALID_REQUEST


def create_topics(
    settings: KafkaSettings, admin: AdminClient, wanted: Mapping[str, tuple[int, Config]]
) -> list[str]:
    """`wanted` has each topic's partitions and settings. Returns those that no one else made first."""
    errors = _request(admin, wanted)
    for topic, error in errors.items():
        if error and error.code() in _REFUSALS:
            errors[topic] = _create_within_policy(admin, topic, *wanted[topic])
    for topic, error in errors.items():
        if error and error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
            with explained(settings, f"create the topic {topic}"):
                raise KafkaException(error)
    return [topic for topic, error in errors.items() if not error]


def _create_within_policy(
    admin: AdminClient, topic: str, partitions: int, config: Config
) -> KafkaError | None:
    allowed = dict(COMPACT.items() & config.items())
    for name, value in config.items():
        if not _request(admin, {topic: (partitions, allowed | {name: value})}, validate_only=True)[topic]:
            allowed[name] = value
    error = _request(admin, {topic: (partitions, allowed)})[topic]
    if not error:
        refused = ", ".join(f"{name}={value}" for name, value in config.items() if name not in allowed)
        log.warning("%s has the cluster's defaults in place of %s, which it refused.", topic, refused)
    return error


def _request(
    admin: AdminClient, wanted: Mapping[str, tuple[int, Config]], validate_only: bool = False
) -> dict[str, KafkaError | None]:
    # No replication factor is given, so the broker's default applies.
    requests = [NewTopic(topic, count, config=dict(config)) for topic, (count, config) in wanted.items()]
    answers = admin.create_topics(requests, request_timeout=REQUEST_SECONDS, validate_only=validate_only)
    failures = {topic: answer.exception() for topic, answer in answers.items()}
    return {topic: failure.args[0] if failure else None for topic, failure in failures.items()}
