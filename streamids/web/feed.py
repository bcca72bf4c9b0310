"""Keeps a picture in step with the output topics, a thread to each.

Each topic is followed from its end at once, and its history is read newest first beside that, so
the page is of use within a second or two however long the history is.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import orjson
from confluent_kafka import Message

from streamids.errors import StreamidsError
from streamids.kafka import topics
from streamids.kafka.clients import check_reachable
from streamids.kafka.reader import TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.web.picture import Picture
from streamids.worker.labels.message import read_label

log = logging.getLogger(__name__)

_DAY = 86_400
_PAGE = 2000
_SAMPLE = 200
_RETRY_SECONDS = 3
_CHECK_SECONDS = 15


class _Feed(NamedTuple):
    read: Callable[[bytes], Any]
    add: Callable[[Picture, Any, float], None]
    days: int
    pages: int
    """The most pages of history that are read in full."""
    samples: int = 0
    """Short stretches that stand for the rest of the last day."""


_FEEDS = {
    topics.ALERTS: _Feed(orjson.loads, Picture.add_alert, days=7, pages=100),
    topics.LABELS: _Feed(read_label, Picture.add_label, days=8, pages=20),
    topics.LABEL_REQUESTS: _Feed(orjson.loads, Picture.add_request, days=7, pages=1),
    topics.METRICS: _Feed(orjson.loads, Picture.add_metrics, days=8, pages=3, samples=60),
}


@contextmanager
def following(settings: KafkaSettings, picture: Picture) -> Iterator[None]:
    stop = threading.Event()
    jobs = [(name, job) for name in _FEEDS for job in (_follow, _read_history)]
    ends = {name: _ends(settings, name) for name in _FEEDS}
    threads = [
        threading.Thread(
            target=_persist, args=(job, settings, name, dict(ends[name]), picture, stop), daemon=True
        )
        for name, job in jobs
    ]
    threads.append(threading.Thread(target=_watch, args=(settings, picture, stop), daemon=True))
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + 2
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


def _ends(settings: KafkaSettings, name: str) -> dict[int, int]:
    with TopicReader(settings, settings.topic(name)) as reader:
        return {partition: reader.bounds(partition)[1] for partition in reader.partitions}


def _persist(
    job: Callable[[TopicReader, _Feed, dict[int, int], threading.Event], Iterator[list[Message]]],
    settings: KafkaSettings,
    name: str,
    offsets: dict[int, int],
    picture: Picture,
    stop: threading.Event,
) -> None:
    while not stop.is_set():
        try:
            with TopicReader(settings, settings.topic(name)) as reader:
                for messages in job(reader, _FEEDS[name], offsets, stop):
                    picture.problems.pop(name, None)
                    _add_all(picture, _FEEDS[name], messages)
                    if stop.is_set():
                        break
            return
        except StreamidsError as problem:
            if picture.problems.get(name) != str(problem):
                log.warning("%s", problem)
            picture.problems[name] = str(problem)
            stop.wait(_RETRY_SECONDS)


def _follow(
    reader: TopicReader, _feed: _Feed, offsets: dict[int, int], stop: threading.Event
) -> Iterator[list[Message]]:
    """`offsets` is kept up to date, for the next attempt."""
    reader.seek(offsets)
    while not stop.is_set():
        messages = reader.poll(0.5)
        yield messages
        offsets.update((message.partition() or 0, (message.offset() or 0) + 1) for message in messages)


def _read_history(
    reader: TopicReader, feed: _Feed, ends: dict[int, int], _stop: threading.Event
) -> Iterator[list[Message]]:
    for partition, end in ends.items():
        first = reader.offset_at(partition, time.time() - feed.days * _DAY) if end else end
        whole = max(first, end - feed.pages * _PAGE)
        for stop in range(end, whole, -_PAGE):
            yield reader.between(partition, max(whole, stop - _PAGE), stop)[::-1]
        if feed.samples:
            recent = min(max(first, reader.offset_at(partition, time.time() - _DAY)), whole)
            for stop in range(whole, recent, -max((whole - recent) // feed.samples, _SAMPLE)):
                yield reader.between(partition, max(recent, stop - _SAMPLE), stop)


def _add_all(picture: Picture, feed: _Feed, messages: Iterable[Message]) -> None:
    for message in messages:
        # Other programs may write to these topics too. The worker reports bad labels in `rejects`.
        with picture.lock, suppress(StreamidsError, ValueError, KeyError, TypeError, AttributeError):
            feed.add(picture, feed.read(message.value() or b""), message.timestamp()[1] / 1000)


def _watch(settings: KafkaSettings, picture: Picture, stop: threading.Event) -> None:
    """A consumer that has lost its broker just goes quiet, which would look like a quiet network."""
    while not stop.wait(_CHECK_SECONDS):
        try:
            check_reachable(settings)
            picture.problems.pop("broker", None)
        except StreamidsError as problem:
            picture.problems["broker"] = str(problem)
