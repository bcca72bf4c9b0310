"""Asks again while leaders and coordinators move, as they do whenever a broker stops or starts."""

import itertools
import time
from collections.abc import Callable
from typing import TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ClusterMetadata  # type: ignore[attr-defined]

from streamids.kafka.clients import REQUEST_SECONDS

Answer = TypeVar("Answer")

_FIRST_TRY_SECONDS, _PAUSE_SECONDS = 5.0, 0.25
# Brokers hear of a new topic one by one.
_NEWS_SECONDS = 5.0
_PASSING = {
    KafkaError._ALL_BROKERS_DOWN,
    KafkaError._DESTROY_BROKER,
    KafkaError._TIMED_OUT,
    KafkaError._TIMED_OUT_QUEUE,
    KafkaError._TRANSPORT,
    KafkaError._WAIT_COORD,
    KafkaError.BROKER_NOT_AVAILABLE,
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.FENCED_LEADER_EPOCH,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_CONTROLLER,
    KafkaError.NOT_COORDINATOR,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.REPLICA_NOT_AVAILABLE,
    KafkaError.REQUEST_TIMED_OUT,
    KafkaError.UNKNOWN_LEADER_EPOCH,
    KafkaError.UNSTABLE_OFFSET_COMMIT,
}


def through_failover(ask: Callable[[float], Answer], seconds: float = REQUEST_SECONDS) -> Answer:
    """`ask` is given its time limit. That starts short, as the broker that is asked may never answer."""
    started, first_try = time.monotonic(), min(_FIRST_TRY_SECONDS, seconds / 2)
    while True:
        spent = time.monotonic() - started
        try:
            return ask(max(min(first_try + spent, seconds - spent), _PAUSE_SECONDS))
        except KafkaException as failure:
            # A future, its exception and the traceback form a cycle, which would keep the client's threads.
            error = failure.with_traceback(None).args[0]
        is_news = error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART
        if time.monotonic() - started >= (seconds if error.code() in _PASSING else _NEWS_SECONDS * is_news):
            raise KafkaException(error)
        time.sleep(_PAUSE_SECONDS)


def ask_about(
    client: AdminClient | Consumer,
    topic: str,
    ask: Callable[[float], Answer],
    seconds: float = REQUEST_SECONDS,
) -> Answer:
    """A client goes back to the leader or controller that it remembers, until it looks again."""
    tries = itertools.count()

    def ask_present_one(limit: float) -> Answer:
        if next(tries):
            client.list_topics(topic, timeout=limit)
        return ask(limit)

    return through_failover(ask_present_one, seconds)


def known_offset(offset: int) -> int:
    """Where a leader gave no offset, librdkafka may give a negative one, and no error."""
    if offset < 0:
        raise KafkaException(KafkaError(KafkaError.OFFSET_NOT_AVAILABLE))
    return offset


def list_topics(client: AdminClient | Consumer, topic: str | None = None) -> ClusterMetadata:
    return through_failover(lambda seconds: client.list_topics(topic, timeout=seconds))
