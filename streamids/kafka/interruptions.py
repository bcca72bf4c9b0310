"""Tells the failures that starting again from the last commit can cure from those that it cannot."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException

from streamids.errors import StreamidsError
from streamids.kafka.clients import AccessDeniedError, describe
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshots import UnusableSnapshotError

_LASTING = {
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_TRANSACTION_TIMEOUT,
    KafkaError.INVALID_RECORD,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.RECORD_LIST_TOO_LARGE,
    KafkaError._AUTHENTICATION,
    KafkaError._UNSUPPORTED_FEATURE,
}


class InterruptionError(StreamidsError):
    """What is in memory may be ahead of what was committed, and must be thrown away."""


@contextmanager
def interruptible(settings: KafkaSettings, doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as failure:
        error = failure.args[0]
        kind = StreamidsError if error.code() in _LASTING else InterruptionError
        raise kind(f"Cannot {doing}: {describe(settings, error)}") from None
    except (AccessDeniedError, UnusableSnapshotError):
        raise
    except StreamidsError as failure:  # already explained, as by a TopicReader
        raise InterruptionError(str(failure)) from None
