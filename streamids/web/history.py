"""Reads what a topic already holds, newest first, so that the page is of use at once."""

import time
from collections.abc import Iterator, Mapping

from confluent_kafka import Message

from streamids.kafka.reader import TopicReader
from streamids.web.picture import Picture

DAY = 86_400
PAGE = 2000

_WHOLE_METRICS_PAGES, _MOST_METRICS_PAGES = 3, 500
_SAMPLE = 100
# Each sample of the metrics is this much older than the one before.
_SAMPLE_AGE_RATIO = 1.05

Pages = Iterator[list[Message]]


def newest_first(
    reader: TopicReader, ends: Mapping[int, int], days: float | None, pages: int | None
) -> Pages:
    for partition, end in ends.items():
        first = reader.offset_at(partition, time.time() - days * DAY) if days else reader.bounds(partition)[0]
        first = max(first, end - pages * PAGE) if pages else first
        for stop in range(end, first, -PAGE):
            yield reader.between(partition, max(first, stop - PAGE), stop)[::-1]


def metrics_history(reader: TopicReader, ends: Mapping[int, int], picture: Picture) -> Pages:
    """Whole until every partition has been heard from, and then samples of the last day."""
    for partition, end in ends.items():
        oldest = time.time()
        for count, page in enumerate(newest_first(reader, {partition: end}, None, _MOST_METRICS_PAGES), 1):
            yield page
            oldest = min([oldest, *(message.timestamp()[1] / 1000 for message in page)])
            with picture.lock:
                if count >= _WHOLE_METRICS_PAGES and not picture.health.lacks_metrics():
                    picture.health.sampled_until = max(picture.health.sampled_until, oldest + 1)
                    break
        else:
            continue
        yield from _samples(reader, partition, max(end - count * PAGE, 0), time.time() - oldest)


def _samples(reader: TopicReader, partition: int, read_from: int, age: float) -> Pages:
    """The messages on both sides of each moment: if it fell in an outage, they are the outage's two ends."""
    first, now = reader.bounds(partition)[0], time.time()
    while age < DAY and read_from > first:
        age = max(age * _SAMPLE_AGE_RATIO, age + 5)
        middle = reader.offset_at(partition, now - age)
        if (start := max(first, middle - _SAMPLE)) < read_from:
            yield reader.between(partition, start, min(middle + _SAMPLE, read_from))
            read_from = start
