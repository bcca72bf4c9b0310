"""What a worker asks of Kafka before it needs a model. It is mostly waiting, so it runs while JAX loads."""

import logging
from concurrent.futures import Future
from contextlib import suppress

from confluent_kafka import KafkaException

from streamids import heap
from streamids.errors import StreamidsError
from streamids.kafka.background import in_background
from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.clients import check_reachable, new_admin
from streamids.kafka.clients import log as librdkafka_log
from streamids.kafka.offsets import end_offsets, first_offsets
from streamids.kafka.reader import BRIEF, TopicReader
from streamids.kafka.topics import FLOWS, PLANS, ensure_topics, partition_counts, refuse_own_topic
from streamids.worker.settings import WorkerSettings

log = logging.getLogger(__name__)

_SAMPLE = 50


def prepare(settings: WorkerSettings) -> Future[list[bytes | None]]:
    """Reach Kafka and create the topics. The result is a few messages of the input, if it has any."""
    heap.share_between_threads()
    librdkafka_log.addFilter(_is_news)

    def work() -> list[bytes | None]:
        check_reachable(settings.kafka)
        return _sample(settings, _prepare_topics(settings))

    return in_background("preparation", work)


def _is_news(record: logging.LogRecord) -> bool:
    """librdkafka reports every try at a connection or a transaction. The loop says what failed, once."""
    return not record.getMessage().startswith(("TXNERR", "GETPID", "ADDOFFSETS", "FATAL", "FAIL"))


def _prepare_topics(settings: WorkerSettings) -> list[Partition]:
    """Create what is missing, and return the input's partitions."""
    kafka, counts = settings.kafka, partition_counts(settings.kafka)
    own = {kafka.topic(name): name for name in PLANS}
    for topic in settings.input_topics:
        refuse_own_topic(kafka, topic)
        if topic not in counts and topic not in own:
            raise StreamidsError(f"There is no topic {topic}, or this account may not see it.")
    needed = [name for topic, name in own.items() if name != FLOWS or topic in settings.input_topics]
    widest = max(counts.get(topic, 1) for topic in settings.input_topics)
    if created := ensure_topics(kafka, widest, needed, settings.profile_partitions):
        log.info("Created %d topics under the prefix %s", len(created), kafka.prefix)
    return partitions_of(settings.input_topics, counts)


def _sample(settings: WorkerSettings, partitions: list[Partition]) -> list[bytes | None]:
    # Whatever is wrong with Kafka, the transaction loop will meet it too, and knows what to do.
    with suppress(KafkaException, StreamidsError):
        admin = new_admin(settings.kafka)
        firsts = first_offsets(admin, partitions)
        for partition, end in end_offsets(admin, partitions, past_open_transactions=False).items():
            if end > firsts[partition]:
                with TopicReader(settings.kafka, partition.topic, BRIEF) as reader:
                    messages = reader.between(partition.number, max(firsts[partition], end - _SAMPLE), end)
                return [message.value() for message in messages]
    return []
