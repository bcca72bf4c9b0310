"""streamids' own topics: what they are for, how they are created, and what they must not be."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource  # type: ignore[attr-defined]
from confluent_kafka.cimpl import NewPartitions

from streamids.errors import StreamidsError
from streamids.kafka.clients import REQUEST_SECONDS, explained, new_admin, new_producer
from streamids.kafka.embedded import is_embedded
from streamids.kafka.failover import ask_about, list_topics
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topic_creation import COMPACT, create_topics

FLOWS = "flows"
VERDICTS = "verdicts"
ALERTS = "alerts"
METRICS = "metrics"
LABELS = "labels"
LABEL_REQUESTS = "label-requests"
REJECTS = "rejects"
STATE = "state"
SUMMARIES = "internal.summaries"
CONTROL = "internal.control"
ACTIVITY = "internal.activity"
TRIAGE = "triage"
NOTIFIED = "internal.notified"

DAY_MS = 86_400_000
# librdkafka's default limit on a batch, and just under the broker's.
MESSAGE_BYTES = 1_000_000


@dataclass(frozen=True)
class TopicPlan:
    config: Mapping[str, str]
    scales: bool = False
    """Has as many partitions as the input, rather than `partitions`."""
    partitions: int = 1


def _kept_for(days: int) -> dict[str, str]:
    return {"cleanup.policy": "delete", "retention.ms": str(days * DAY_MS), "retention.bytes": "-1"}


# Only closed segments are compacted, so small ones keep start-up short.
_COMPACTED = COMPACT | {"segment.bytes": str(32 << 20), "segment.ms": str(DAY_MS // 24)}

# Hosted clusters do not show every setting. What cannot be seen is not held against a topic.
_UNSHOWN = COMPACT | {"retention.ms": "-1", "retention.bytes": "-1", "max.message.bytes": str(MESSAGE_BYTES)}

# Labels may come seven days late; the eighth is for a worker that is behind.
PLANS = {
    FLOWS: TopicPlan(_kept_for(8), scales=True),
    VERDICTS: TopicPlan(_kept_for(8), scales=True),
    ALERTS: TopicPlan(_kept_for(30)),
    METRICS: TopicPlan(_kept_for(8)),
    LABELS: TopicPlan(_kept_for(30)),
    LABEL_REQUESTS: TopicPlan(_kept_for(8)),
    REJECTS: TopicPlan(_kept_for(8)),
    STATE: TopicPlan(_COMPACTED, scales=True),
    TRIAGE: TopicPlan(_COMPACTED),
    NOTIFIED: TopicPlan(_COMPACTED | _kept_for(90) | {"cleanup.policy": "compact,delete"}),
    ACTIVITY: TopicPlan(_kept_for(8)),
    SUMMARIES: TopicPlan(_kept_for(8)),
    # A partition that is behind must see a label and its correction, not just the correction.
    CONTROL: TopicPlan(_COMPACTED | {"min.compaction.lag.ms": str(8 * DAY_MS)}),
}


def partition_counts(settings: KafkaSettings) -> dict[str, int]:
    """Every topic that this account can see. Asking by name could make the broker create one."""
    return _partition_counts(settings, new_admin(settings))


def ensure_topics(
    settings: KafkaSettings, partitions: int = 1, names: Iterable[str] = PLANS, profile_partitions: int = 1
) -> list[str]:
    """Create those that are missing, and return their full names. Only `profile_partitions` alters one."""
    plans = PLANS | {ACTIVITY: replace(PLANS[ACTIVITY], partitions=profile_partitions)}
    created = _ensure(settings, {settings.topic(name): plans[name] for name in names}, partitions)
    if profile_partitions > 1:
        _add_partitions(settings, settings.topic(ACTIVITY), profile_partitions)
    return created


def refuse_own_topic(settings: KafkaSettings, flow_topic: str) -> None:
    if flow_topic in (settings.topic(name) for name in PLANS if name != FLOWS):
        raise StreamidsError(f"{flow_topic} is one of streamids' own topics, not a topic of flows.")


def ensure_flow_topic(settings: KafkaSettings, topic: str) -> bool:
    """Create a topic of flows under any name, and return whether it was missing."""
    refuse_own_topic(settings, topic)
    return bool(_ensure(settings, {topic: PLANS[FLOWS]}, 1))


def topic_configs(settings: KafkaSettings, topics: Iterable[str]) -> dict[str, dict[str, str]]:
    return _configs(settings, new_admin(settings), topics)


def why_not_durable(config: Mapping[str, str]) -> str | None:
    """The setting by which a topic would lose the latest value of a key, and what it should be."""
    expires = int(config["retention.ms"]) >= 0 or int(config["retention.bytes"]) >= 0
    if "delete" in config["cleanup.policy"] and expires:
        return f"cleanup.policy is {config['cleanup.policy']}, so old messages expire; set it to compact"
    if int(config["max.message.bytes"]) < MESSAGE_BYTES:
        return f"max.message.bytes is {config['max.message.bytes']}; set it to {MESSAGE_BYTES} or more"
    return None


def _ensure(settings: KafkaSettings, plans: Mapping[str, TopicPlan], partitions: int) -> list[str]:
    admin = new_admin(settings)
    with explained(settings, "list the topics"):
        cluster = list_topics(admin)
    missing = {topic: plan for topic, plan in plans.items() if topic not in cluster.topics}
    if is_embedded(cluster):
        # It has no admin interface, and creates whatever a producer asks about.
        producer = new_producer(settings)
        for topic in missing:
            producer.list_topics(topic, timeout=REQUEST_SECONDS)
        return list(missing)
    created = _create(settings, admin, missing, partitions) if missing else []
    _check_durable(settings, admin, [topic for topic, plan in plans.items() if _is_compacted(plan.config)])
    return created


def _is_compacted(config: Mapping[str, str]) -> bool:
    return config["cleanup.policy"] == "compact"


def _partition_counts(settings: KafkaSettings, admin: AdminClient) -> dict[str, int]:
    with explained(settings, "list the topics"):
        topics = list_topics(admin).topics
    return {name: len(topic.partitions) for name, topic in topics.items() if topic.partitions}


def _create(
    settings: KafkaSettings, admin: AdminClient, plans: Mapping[str, TopicPlan], partitions: int
) -> list[str]:
    wanted = {
        topic: (partitions if plan.scales else plan.partitions, plan.config) for topic, plan in plans.items()
    }
    created = create_topics(settings, admin, wanted)
    _await_partitions(settings, admin, dict.fromkeys(plans, 1))
    return created


def _add_partitions(settings: KafkaSettings, topic: str, count: int) -> None:
    admin = new_admin(settings)
    with explained(settings, f"give {topic} {count} partitions"):
        cluster = list_topics(admin, topic)
        if is_embedded(cluster) or len(cluster.topics[topic].partitions) >= count:
            return
        request = [NewPartitions(topic, count)]
        try:
            ask_about(
                admin,
                topic,
                lambda seconds: admin.create_partitions(request, request_timeout=seconds)[topic].result(),
            )
        except KafkaException as failure:
            if failure.args[0].code() != KafkaError.INVALID_PARTITIONS:  # another worker was quicker
                raise
    _await_partitions(settings, admin, {topic: count})


def _await_partitions(settings: KafkaSettings, admin: AdminClient, wanted: Mapping[str, int]) -> None:
    """The controller answers before the brokers have heard."""
    deadline = time.monotonic() + REQUEST_SECONDS
    while True:
        counts = _partition_counts(settings, admin)
        if not (unseen := [topic for topic, count in wanted.items() if counts.get(topic, 0) < count]):
            return
        if time.monotonic() > deadline:
            raise StreamidsError(f"The topic {min(unseen)} exists, but this account cannot describe it")
        time.sleep(0.05)


def _configs(settings: KafkaSettings, admin: AdminClient, topics: Iterable[str]) -> dict[str, dict[str, str]]:
    return {topic: _config(settings, admin, topic) for topic in topics}


def _config(settings: KafkaSettings, admin: AdminClient, topic: str) -> dict[str, str]:
    resource = ConfigResource("topic", topic)
    with explained(settings, f"read the settings of {topic}"):
        entries = ask_about(
            admin,
            topic,
            lambda seconds: admin.describe_configs([resource], request_timeout=seconds)[resource].result(),
        )
    return _UNSHOWN | {name: entry.value for name, entry in entries.items() if entry.value}


def _check_durable(settings: KafkaSettings, admin: AdminClient, topics: Iterable[str]) -> None:
    for topic, config in _configs(settings, admin, topics).items():
        if reason := why_not_durable(config):
            raise StreamidsError(f"The topic {topic} would lose snapshots or other state: {reason}.")
