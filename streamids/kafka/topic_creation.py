"""Creates replicated topics, with as many of the wanted settings as the cluster's policy allows."""

import logging
from collections.abc import Mapping
from contextlib import suppress

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewTopic

from streamids.kafka.clients import REQUEST_SECONDS, explained
from streamids.kafka.failover import list_topics
from streamids.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

Config = Mapping[str, str]
Wanted = Mapping[str, tuple[int, Config]]
"""Each topic's partitions and settings."""

# State on a topic that is not compacted would expire. All other settings are preferences.
COMPACT = {"cleanup.policy": "compact"}
_REFUSALS = KafkaError.POLICY_VIOLATION, KafkaError.INVALID_CONFIG, KafkaError.INVALID_REQUEST
# With these, no acknowledged message is lost with one broker, and writing goes on without it.
_REPLICAS, _IN_SYNC = 3, {"min.insync.replicas": "2"}
_CLUSTER_DEFAULT = -1
_TOO_MANY_REPLICAS = KafkaError.INVALID_REPLICATION_FACTOR, *_REFUSALS


def create_topics(settings: KafkaSettings, admin: AdminClient, wanted: Wanted) -> list[str]:
    """Returns those that no one else made first."""
    errors: dict[str, KafkaError | None] = {}
    # Kafka's own default is one replica, however many brokers there are. Any other was somebody's choice.
    if _default_replicas(admin) == 1:
        replicated = {topic: (count, {**config, **_IN_SYNC}) for topic, (count, config) in wanted.items()}
        errors = _create(admin, replicated, _REPLICAS)
    refused = {topic for topic, error in errors.items() if error and error.code() in _TOO_MANY_REPLICAS}
    if rest := {topic: plan for topic, plan in wanted.items() if topic in refused or topic not in errors}:
        errors |= _create(admin, rest, _CLUSTER_DEFAULT)
    for topic, error in errors.items():
        if error and error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
            with explained(settings, f"create the topic {topic}"):
                raise KafkaException(error)
    return [topic for topic, error in errors.items() if not error]


def _default_replicas(admin: AdminClient) -> int:
    """Kafka's own default, if this account may not see the brokers' settings."""
    with suppress(KafkaException, KeyError):
        broker = ConfigResource("broker", str(list_topics(admin).orig_broker_id))
        shown = admin.describe_configs([broker], request_timeout=REQUEST_SECONDS)[broker].result()
        return int(shown["default.replication.factor"].value or 1)
    return 1


def _create(admin: AdminClient, wanted: Wanted, replicas: int) -> dict[str, KafkaError | None]:
    errors = _request(admin, wanted, replicas)
    for topic, error in errors.items():
        if error and error.code() in _REFUSALS:
            errors[topic] = _create_within_policy(admin, topic, *wanted[topic], replicas)
    return errors


def _create_within_policy(
    admin: AdminClient, topic: str, partitions: int, config: Config, replicas: int
) -> KafkaError | None:
    allowed = dict(COMPACT.items() & config.items())
    for name, value in config.items():
        trial = {topic: (partitions, allowed | {name: value})}
        if not _request(admin, trial, replicas, validate_only=True)[topic]:
            allowed[name] = value
    error = _request(admin, {topic: (partitions, allowed)}, replicas)[topic]
    if not error:
        refused = ", ".join(f"{name}={value}" for name, value in config.items() if name not in allowed)
        log.warning("%s has the cluster's defaults in place of %s, which it refused.", topic, refused)
    return error


def _request(
    admin: AdminClient, wanted: Wanted, replicas: int, validate_only: bool = False
) -> dict[str, KafkaError | None]:
    requests = [
        NewTopic(topic, count, replicas, config=dict(config)) for topic, (count, config) in wanted.items()
    ]
    answers = admin.create_topics(requests, request_timeout=REQUEST_SECONDS, validate_only=validate_only)
    failures = {topic: answer.exception() for topic, answer in answers.items()}
    return {topic: failure.args[0] if failure else None for topic, failure in failures.items()}
