"""Feeds the embedded broker no faster than the worker answers, since it keeps only the last 5 MB."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import IO, Any

import orjson

from streamids.kafka import topics
from streamids.kafka.embedded import RETAINED_BYTES
from streamids.kafka.reader import TopicReader
from streamids.kafka.replay import FlowWriter
from streamids.kafka.settings import KafkaSettings
from streamids.web.picture import Picture

_IN_FLIGHT_BYTES = RETAINED_BYTES * 2 // 3
_LOT_BYTES = _IN_FLIGHT_BYTES // 8
# A short message still earns a verdict or a reject of about this size.
_LEAST_BYTES = 300


class Conveyor:
    def __init__(
        self,
        kafka: KafkaSettings,
        verdicts: TopicReader,
        picture: Picture,
        sink: IO[Any] | None,
        while_waiting: Callable[[], None],
    ) -> None:
        self.writer = FlowWriter(kafka, kafka.topic(topics.FLOWS), partition=0)
        self.answered = 0
        self._verdicts, self._picture, self._sink, self._while_waiting = (
            verdicts,
            picture,
            sink,
            while_waiting,
        )
        self._in_flight: deque[tuple[int, int]] = deque()
        self._last_verdict = -1

    def send(self, values: Sequence[bytes]) -> None:
        start = sent = 0
        for end, total in enumerate(accumulate(max(len(value), _LEAST_BYTES) for value in values), 1):
            if total - sent >= _LOT_BYTES or end == len(values):
                while (
                    self._in_flight
                    and sum(size for _, size in self._in_flight) + total - sent > _IN_FLIGHT_BYTES
                ):
                    self.wait(0.1)
                self.writer.write(values[start:end])
                self._in_flight.append((self.writer.written, total - sent))
                start, sent = end, total
        self.wait(0)

    def drain(self) -> None:
        self.writer.flush()
        while self._in_flight:
            self.wait(0.1)

    def wait(self, seconds: float) -> None:
        self.take(self._verdicts.poll(seconds))
        # Rejects and skips have no verdicts; the metrics count them.
        with self._picture.lock:
            totals = self._picture.health.totals()
        self.answered = max(
            self._last_verdict + 1, totals["verdicts"] + totals["rejected"] + totals["skipped"]
        )
        while self._in_flight and self._in_flight[0][0] <= self.answered:
            self._in_flight.popleft()
        self._while_waiting()

    def take(self, messages: Sequence[Any]) -> None:
        if not self._sink:
            messages = messages[-1:]
        for message in messages:
            # This broker also shows aborted messages, which would be repeats.
            if (offset := orjson.loads(message.value())["offset"]) > self._last_verdict:
                self._last_verdict = offset
                if self._sink:
                    self._sink.write(message.value() + b"\n")
