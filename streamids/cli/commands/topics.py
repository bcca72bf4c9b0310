"""`streamids topics`."""

import click
from pydantic import Field

from streamids.cli.options import with_settings
from streamids.kafka.settings import KafkaSettings, ProfilePartitions
from streamids.settings import Settings


class TopicsSettings(Settings):
    partitions: int | None = Field(
        None, ge=1, le=10_000, description="Partitions of a new flows topic, and of those that follow it. [1]"
    )
    profile_partitions: ProfilePartitions = 1
    kafka: KafkaSettings = Field(default_factory=KafkaSettings)


@click.command()
@with_settings(TopicsSettings)
def command(settings: TopicsSettings) -> None:
    """Create streamids' topics, or check them. Only --profile-partitions alters one that exists."""
    from streamids.cli.tables import print_table
    from streamids.cli.terminal import note
    from streamids.kafka.clients import check_reachable
    from streamids.kafka.topic_report import report_topics
    from streamids.kafka.topics import ensure_topics

    check_reachable(settings.kafka)
    created = ensure_topics(
        settings.kafka, settings.partitions or 1, profile_partitions=settings.profile_partitions
    )
    reports = report_topics(settings.kafka, settings.partitions)
    print_table(
        ("topic", "partitions", "replicas", "keeps", ""),
        [
            (
                topic.name,
                topic.partitions,
                topic.replicas,
                topic.keeps,
                "created" if topic.name in created else "exists",
            )
            for topic in reports
        ],
    )
    for topic in reports:
        for remark in topic.remarks:
            note(f"{topic.name} {remark}")
