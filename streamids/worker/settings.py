"""What a worker reads, and how often it commits and takes snapshots."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from streamids.detectors.registry import EVALUATE_ONLY
from streamids.kafka.settings import KafkaSettings, ProfilePartitions
from streamids.pipeline.settings import StreamSettings
from streamids.settings import Settings


def _topic_names(names: tuple[str, ...]) -> tuple[str, ...]:
    if not all(re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) for name in names):
        raise ValueError("a topic's name is at most 249 letters, digits, dots, dashes or underscores")
    return tuple(dict.fromkeys(names))


class WorkerSettings(Settings):
    topic: Annotated[tuple[str, ...], AfterValidator(_topic_names)] = Field(
        (), description="An existing topic of flows (repeatable). Default: PREFIX.flows."
    )
    from_: Literal["earliest", "latest"] = Field("earliest", description="Where a new group starts.")
    until_end: bool = Field(False, description="Stop once the input present at start is done.")
    publish_verdicts: Literal["all", "anomalies"] = Field(
        "all", description="Which flows get a message on the verdicts topic."
    )
    reset_models: bool = Field(
        False, description="Start afresh wherever a snapshot is missing or unusable, rather than stop."
    )
    profile_partitions: ProfilePartitions = 1
    commit_interval: float = Field(
        0.02,
        ge=0.005,
        le=1,
        description="Longest time, in seconds, that input is gathered for a transaction.",
    )
    batch_records: int = Field(30_000, ge=1, le=500_000, description="Most flows in one transaction.")
    snapshot_records: int = Field(
        300_000, ge=1, description="Most flows between two snapshots of a partition."
    )
    snapshot_seconds: float = Field(
        600, gt=0, description="Longest time that a flow goes without a snapshot."
    )
    session_timeout: float = Field(
        20, ge=2, le=300, description="Seconds of silence after which a worker's partitions go to others."
    )
    broker_patience: float = Field(
        600, ge=0, description="Seconds that a running worker waits for Kafka to come back before it exits."
    )
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)
    stream: StreamSettings = Field(default_factory=StreamSettings)

    @model_validator(mode="after")
    def _has_snapshots(self) -> Self:
        if (detector := self.stream.detection.detector) in EVALUATE_ONLY:
            raise ValueError(f"{detector} cannot be snapshotted, so only `streamids evaluate` runs it")
        return self

    @property
    def input_topics(self) -> tuple[str, ...]:
        return self.topic or (self.kafka.topic("flows"),)

    @property
    def transaction_timeout(self) -> float:
        """Brokers look for expired transactions every 10 s. Half a session leaves time for that, so a
        dead worker's transaction is gone by the time its partitions move."""
        return self.session_timeout / 2
