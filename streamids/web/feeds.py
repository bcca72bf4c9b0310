"""The topics that the page reads, and what it takes from each."""

import base64
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import orjson
from confluent_kafka import Message

from streamids.alerts.triage import Triage
from streamids.errors import StreamidsError
from streamids.kafka import topics
from streamids.kafka.reader import TopicReader, place_of
from streamids.web.history import Pages, metrics_history, newest_first
from streamids.web.labels import ACCEPTED
from streamids.web.picture import Picture
from streamids.worker.labels.message import read_label


class Feed(NamedTuple):
    add: Callable[[Picture, Message], None]
    forget: Callable[[Picture], None]
    """Drops what came from the topic, once it has been deleted."""
    history: Callable[[TopicReader, Mapping[int, int], Picture], Pages]


def _last(days: float | None = None, pages: int | None = None) -> Any:
    return lambda reader, ends, _picture: newest_first(reader, ends, days, pages)


def _json(message: Message) -> Any:
    return orjson.loads(message.value() or b"")


def _written(message: Message) -> float:
    return message.timestamp()[1] / 1000


def _add_triage(picture: Picture, message: Message) -> None:
    if (message.key() or b"").endswith(b"/label"):
        picture.labels.add(read_label(message.value()), _written(message), ACCEPTED)
    else:
        picture.queue.add_triage(Triage.model_validate_json(message.value() or b""))


def _forget_triage(picture: Picture) -> None:
    picture.queue.triage.clear()
    picture.labels.forget_accepted()


def _add_reject(picture: Picture, message: Message) -> None:
    reject = _json(message)
    topic, cause = str(reject["topic"]), str(reject["cause"])
    if topic == (message.topic() or "").removesuffix(topics.REJECTS) + topics.LABELS:
        label = read_label(base64.b64decode(reject["bytes"]))
        picture.labels.refuse(label.id, (reject["partition"], reject["offset"]), cause)
    else:
        latest = picture.health.intake.last_reject
        latest[topic] = max(latest.get(topic, (0, "")), (_written(message), cause))


FEEDS = {
    topics.ALERTS: Feed(
        lambda picture, message: picture.queue.add(_json(message)),
        lambda picture: picture.queue.alerts.clear(),
        _last(days=7, pages=100),
    ),
    topics.TRIAGE: Feed(_add_triage, _forget_triage, _last()),
    topics.LABELS: Feed(
        lambda picture, message: picture.labels.add(
            read_label(message.value()), _written(message), place_of(message)
        ),
        lambda picture: picture.labels.forget_topic(),
        _last(),
    ),
    topics.LABEL_REQUESTS: Feed(
        lambda picture, message: picture.labels.add_request(_json(message), _written(message)),
        lambda picture: picture.labels.requests.clear(),
        _last(days=7, pages=1),
    ),
    topics.REJECTS: Feed(
        _add_reject, lambda picture: picture.health.intake.last_reject.clear(), _last(pages=10)
    ),
    topics.METRICS: Feed(
        lambda picture, message: picture.health.add_metrics(_json(message), _written(message)),
        lambda picture: picture.health.forget_metrics(),
        metrics_history,
    ),
}


def add_all(picture: Picture, name: str, messages: Iterable[Message]) -> None:
    for message in messages:
        # Other programs may write to these topics too.
        with suppress(StreamidsError, ValueError, LookupError, TypeError, AttributeError):
            FEEDS[name].add(picture, message)
