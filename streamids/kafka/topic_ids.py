"""A topic that is deleted and created again keeps its name, but gets a new id."""

import time
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from functools import partial

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient

from streamids.errors import StreamidsError
from streamids.kafka.background import in_background
from streamids.kafka.clients import REQUEST_SECONDS, new_admin
from streamids.kafka.embedded import is_embedded
from streamids.kafka.failover import ask_about, list_topics
from streamids.kafka.settings import KafkaSettings

_WATCH_SECONDS = 2.0
# The embedded broker neither describes topics nor deletes them.
_EMBEDDED = "embedded"


class TopicReplacedError(StreamidsError):
    """Offsets that were read from the topic mean nothing any more."""


def topic_ids(admin: AdminClient, topics: Collection[str]) -> dict[str, str]:
    """Leaves out topics that do not exist. Raises KafkaException."""
    if topics and is_embedded(list_topics(admin, min(topics))):
        return dict.fromkeys(topics, _EMBEDDED)
    return _describe(admin, topics, REQUEST_SECONDS)


def check_topic_ids(admin: AdminClient, ids: Mapping[str, str], seconds: float = REQUEST_SECONDS) -> None:
    expected = {topic: topic_id for topic, topic_id in ids.items() if topic_id != _EMBEDDED}
    found = _describe(admin, expected, seconds)
    if replaced := expected.items() - found.items():
        raise TopicReplacedError(f"The topic {min(replaced)[0]} was deleted while it was being read")


class TopicWatch:
    """Notices a replaced topic within seconds. A consumer may not: it can carry on at its old offset."""

    def __init__(self, settings: KafkaSettings, topics: Collection[str]) -> None:
        self._settings, self._admin = settings, new_admin(settings)
        self.ids = topic_ids(self._admin, topics)
        self._look: Future[None] | None = None
        self._next_look = time.monotonic() + _WATCH_SECONDS

    def check(self) -> None:
        """Raises TopicReplacedError. Never waits for Kafka."""
        if self._look and self._look.done():
            self._look.result()
            self._look, self._next_look = None, time.monotonic() + _WATCH_SECONDS
        if not self._look and time.monotonic() >= self._next_look:
            self._look = in_background("topic ids", self._compare)

    def _compare(self) -> None:
        try:
            check_topic_ids(self._admin, self.ids, 2 * _WATCH_SECONDS)
        except KafkaException:
            # A client that has seen its cluster go does not always find the one that takes its place.
            self._admin = new_admin(self._settings)


def _describe(admin: AdminClient, topics: Collection[str], seconds: float) -> dict[str, str]:
    if not topics:
        return {}
    return ask_about(admin, min(topics), partial(_ask_ids, admin, topics), seconds)


def _ask_ids(admin: AdminClient, topics: Collection[str], seconds: float) -> dict[str, str]:
    ids = {}
    for topic, answer in admin.describe_topics(
        TopicCollection(list(topics)), request_timeout=seconds
    ).items():
        failure = answer.exception()
        if not (failure and failure.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART):
            ids[topic] = str(answer.result().topic_id)
    return ids
