"""A topic that is deleted and created again keeps its name, but gets a new id."""

from collections.abc import Collection

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from streamids.kafka.clients import REQUEST_SECONDS
from streamids.kafka.embedded import is_embedded


def topic_ids(admin: AdminClient, topics: Collection[str]) -> dict[str, str]:
    """Leaves out topics that do not exist. Raises KafkaException."""
    if not topics:
        return {}
    if is_embedded(admin.list_topics(min(topics), timeout=REQUEST_SECONDS)):  # it deletes no topic
        return dict.fromkeys(topics, "embedded")
    ids = {}
    answers = admin.describe_topics(TopicCollection(list(topics)), request_timeout=REQUEST_SECONDS)
    for topic, answer in answers.items():
        try:
            ids[topic] = str(answer.result().topic_id)
        except KafkaException as failure:
            if failure.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
    return ids
