"""The topics as they are on the broker, beside what streamids would have made."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from streamids.kafka.clients import explained, new_admin
from streamids.kafka.embedded import is_embedded
from streamids.kafka.failover import list_topics
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import ALERTS, DAY_MS, FLOWS, LABELS, PLANS, VERDICTS, topic_configs

_LABELLING_DAYS = 7


@dataclass(frozen=True)
class TopicReport:
    name: str
    partitions: int
    replicas: int
    keeps: str
    remarks: list[str]


def report_topics(settings: KafkaSettings, wanted_partitions: int | None) -> list[TopicReport]:
    with explained(settings, "list the topics"):
        cluster = list_topics(new_admin(settings))
    configs = {} if is_embedded(cluster) else topic_configs(settings, map(settings.topic, PLANS))
    reports = []
    for name in PLANS:
        topic = settings.topic(name)
        partitions, config = cluster.topics[topic].partitions, configs.get(topic)
        remarks = list(_remarks(name, config)) if config else []
        if name == FLOWS and wanted_partitions not in (None, len(partitions)):
            remarks.append(
                f"was left with {len(partitions)} partition(s), not {wanted_partitions}. "
                "Add more with Kafka's own tools; running workers take them up."
            )
        keeps = _keeps(config) if config else "about 5 MB"
        reports.append(TopicReport(topic, len(partitions), len(partitions[0].replicas), keeps, remarks))
    return reports


def _keeps(config: Mapping[str, str]) -> str:
    if "delete" not in config["cleanup.policy"]:
        return "the latest of each key"
    age, size = int(config["retention.ms"]), int(config["retention.bytes"])
    limits = [f"{age / DAY_MS:.3g} days"] * (age >= 0) + [f"{size / 1e6:,.0f} MB a partition"] * (size >= 0)
    return " or ".join(limits) or "everything"


def _remarks(name: str, config: Mapping[str, str]) -> Iterator[str]:
    brief = (
        0 <= int(config["retention.ms"]) < _LABELLING_DAYS * DAY_MS and "delete" in config["cleanup.policy"]
    )
    if brief and name in (FLOWS, VERDICTS, ALERTS, LABELS):
        yield f"keeps less than {_LABELLING_DAYS} days, so late labels may find their flows expired."
