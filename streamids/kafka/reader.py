"""Reads the committed messages of one topic, outside any consumer group."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Self

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, KafkaError, KafkaException, Message, TopicPartition

from streamids.errors import StreamidsError
from streamids.kafka.clients import REQUEST_SECONDS, Properties, explained, new_consumer
from streamids.kafka.embedded import is_embedded
from streamids.kafka.failover import Answer, ask_about, known_offset, through_failover
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topic_ids import TopicWatch

_BATCH = 5000
_CHEAPER_THAN_A_SEEK = 500
_LONGEST_STEP = 20_000

# A reader does not seek or close until its last fetch has been answered.
BRIEF = {"fetch.wait.max.ms": 10}
# For a reader that jumps about: it fetches little ahead. Let it `rest` between jobs.
LOOK_UPS = {**BRIEF, "max.partition.fetch.bytes": 256 << 10, "queued.min.messages": 2000}


class TopicReader:
    """Starts at the beginning of every partition, unless told otherwise by `seek`."""

    def __init__(self, settings: KafkaSettings, topic: str, properties: Properties | None = None) -> None:
        self.topic = topic
        self._settings = settings
        self._consumer = new_consumer(
            settings,
            {
                "enable.partition.eof": True,
                "auto.offset.reset": "earliest",
                # A seek waits for the fetch before it.
                "fetch.wait.max.ms": 100,
                "queued.max.messages.kbytes": 8192,
                **(properties or {}),
            },
        )
        try:
            self.refresh_partitions()
        except StreamidsError:
            self.close()
            raise
        self.seek(dict.fromkeys(self.partitions, OFFSET_BEGINNING))

    @property
    def topic_id(self) -> str | None:
        return self._watch.ids.get(self.topic)

    @cached_property
    def _watch(self) -> TopicWatch:
        """It costs another client, which only a reader that follows its topic needs."""
        with explained(self._settings, f"read {self.topic}"):
            return TopicWatch(self._settings, [self.topic])

    def refresh_partitions(self) -> list[int]:
        def ask(seconds: float) -> list[int]:
            cluster = self._consumer.list_topics(self.topic, timeout=seconds)
            self._embedded, found = is_embedded(cluster), cluster.topics[self.topic]
            if not found.error:
                return sorted(found.partitions)
            if found.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART and len(cluster.brokers) == 1:
                raise missing  # there is no other broker that could know better
            raise KafkaException(found.error)

        missing = StreamidsError(
            f"There is no topic {self.topic}. Check --prefix, or run `streamids topics`."
        )
        with explained(self._settings, f"read {self.topic}"):
            try:
                self.partitions = through_failover(ask)
            except KafkaException as failure:
                if failure.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise missing from None
                raise
        return self.partitions

    def bounds(self, partition: int) -> tuple[int, int]:
        """The first offset, and the one after the last that is committed."""

        def ask(seconds: float) -> tuple[int, int]:
            first, end = self._consumer.get_watermark_offsets(TopicPartition(self.topic, partition), seconds)
            return known_offset(first), known_offset(end)

        return self._ask_leader(ask)

    def settled_bounds(self, partition: int) -> tuple[int, int]:
        """`bounds`, once the transactions now open have ended: each hides what is committed behind it."""
        if self._embedded:
            return self.bounds(partition)
        with TopicReader(self._settings, self.topic, {"isolation.level": "read_uncommitted"}) as everything:
            written = everything.bounds(partition)[1]
        deadline = time.monotonic() + 2 * REQUEST_SECONDS
        while (bounds := self.bounds(partition))[1] < written:
            if time.monotonic() > deadline:
                raise StreamidsError(f"Cannot read {self.topic}: a transaction has been open for too long")
            time.sleep(0.05)
        return bounds

    def offset_at(self, partition: int, seconds: float) -> int:
        """The first offset written at or after a time since the epoch; the end, if there is none."""
        # Taken first, so that a message that arrives in between is not passed over.
        first, end = self.bounds(partition)
        if self._embedded:  # it has no index of times, and keeps little
            return first
        wanted = TopicPartition(self.topic, partition, max(0, int(seconds * 1000)))

        def ask(seconds: float) -> int:
            (found,) = self._consumer.offsets_for_times([wanted], seconds)
            if found.error:
                raise KafkaException(found.error)
            return end if found.offset == OFFSET_END else known_offset(found.offset)

        return self._ask_leader(ask)

    def seek(self, offsets: Mapping[int, int]) -> None:
        """Read just these partitions, from these offsets."""
        self._next, self._assigned = dict(offsets), False

    def rest(self) -> None:
        """Stop fetching ahead, until the next read."""
        self._consumer.unassign()
        self._assigned = False

    def poll(self, timeout: float) -> list[Message]:
        """What has arrived, waiting only if nothing has. Raises TopicReplacedError."""
        self._watch.check()
        return [message for message in self._fetch(timeout) if not message.error()]

    def to_end(self, ends: Mapping[int, int] | None = None) -> Iterator[Message]:
        """Messages up to `ends`, or up to the present end. `poll` or `to_end` carries on from there."""
        ends = ends or {partition: self.bounds(partition)[1] for partition in self._next}
        waiting = {partition for partition, end in ends.items() if max(self._next[partition], 0) < end}
        overshot: dict[int, int] = {}
        heard = time.monotonic()
        while waiting:
            if batch := self._fetch(0.5):
                for message in batch:
                    partition, offset = place_of(message)
                    if not message.error():
                        if offset < ends[partition]:
                            yield message
                        else:
                            overshot.setdefault(partition, offset)
                        offset += 1
                    if offset >= ends[partition] or message.error():
                        waiting.discard(partition)
                heard = time.monotonic()
            elif time.monotonic() - heard > REQUEST_SECONDS:
                raise StreamidsError(f"Cannot read {self.topic}: no answer in {REQUEST_SECONDS:.0f} s")
        if overshot:
            self.seek(self._next | overshot)

    def between(self, partition: int, start: int, end: int) -> list[Message]:
        self.seek({partition: start})
        return list(self.to_end({partition: end}))

    def backwards(self, partition: int, start: int, end: int, step: int) -> Iterator[Message]:
        """From `end` back to `start`, read in ever longer steps."""
        while end > start:
            yield from reversed(self.between(partition, max(start, end - step), end))
            end, step = end - step, min(2 * step, _LONGEST_STEP)

    def at(self, partition: int, offsets: Iterable[int]) -> dict[int, Message]:
        """The committed messages at these offsets, where there are any."""
        wanted = set(offsets)
        runs: list[list[int]] = []
        for offset in sorted(wanted):
            if runs and offset - runs[-1][1] < _CHEAPER_THAN_A_SEEK:
                runs[-1][1] = offset
            else:
                runs.append([offset, offset])
        found = {}
        for first, last in runs:
            self.seek({partition: first})
            for message in self.to_end({partition: last + 1}):
                if (offset := place_of(message)[1]) in wanted:
                    found[offset] = message
        return found

    def last(self, count: int) -> list[Message]:
        """The newest `count` messages, oldest first. `poll` carries on after them."""
        bounds = {partition: self.bounds(partition) for partition in self.partitions}
        found: list[tuple[int, Message]] = []
        for partition, (first, end) in bounds.items():
            # Transaction markers and aborted messages take up offsets too.
            newest = list(islice(self.backwards(partition, first, end, 2 * count), count))[::-1]
            latest = 0  # keeps a partition in order, whatever its producers' clocks say
            found += [(latest := max(latest, message.timestamp()[1]), message) for message in newest]
        self.seek({partition: end for partition, (_, end) in bounds.items()})
        found.sort(key=lambda timed: timed[0])
        return [message for _, message in found[-count:]]

    def close(self) -> None:
        self._consumer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask_leader(self, ask: Callable[[float], Answer]) -> Answer:
        with explained(self._settings, f"read {self.topic}"):
            return ask_about(self._consumer, self.topic, ask)

    def _fetch(self, timeout: float) -> list[Message]:
        """Messages and end-of-partition events. After an error, the next call loses nothing."""
        with explained(self._settings, f"read {self.topic}"):
            if not self._assigned:
                self._consumer.assign([TopicPartition(self.topic, *place) for place in self._next.items()])
                self._assigned = True
            # `consume` alone would wait for a full batch.
            first = self._consumer.poll(timeout)
            batch = [] if first is None else [first, *self._consumer.consume(_BATCH, 0)]
            for error in filter(None, map(Message.error, batch)):
                if error.code() != KafkaError._PARTITION_EOF:
                    self._assigned = False
                    raise KafkaException(error)
        for message in batch:
            partition, offset = place_of(message)
            self._next[partition] = offset if message.error() else offset + 1
        return batch


def place_of(message: Message) -> tuple[int, int]:
    """Its partition and offset."""
    return message.partition() or 0, message.offset() or 0
