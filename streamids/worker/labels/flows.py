"""Finds flows again in the input, and the verdicts that they were given."""

from collections.abc import Callable, Collection, Mapping, Set
from contextlib import closing
from functools import partial

import numpy as np
from confluent_kafka import Message

from streamids.formats.messages import MessageParser
from streamids.formats.records import UNKNOWN, Records
from streamids.kafka.batches import Partition
from streamids.kafka.clients import explained, new_consumer
from streamids.kafka.offsets import committed_offsets
from streamids.kafka.outbox import output_partition
from streamids.kafka.reader import TopicReader, place_of
from streamids.kafka.topics import VERDICTS, partition_counts
from streamids.pipeline.labelled_examples import GivenVerdict, example_of
from streamids.pipeline.verdicts import Position
from streamids.worker.labels.carried import Carried
from streamids.worker.labels.outcomes import Flow, Miss
from streamids.worker.labels.verdict_search import GaveUpError, VerdictSearch
from streamids.worker.settings import WorkerSettings

_TABLE_SAMPLE = 200
_PASSED: GivenVerdict = {"score": None, "anomaly": False, "warming_up": False}


class FlowFinder:
    def __init__(self, settings: WorkerSettings, reader: Callable[[str], TopicReader]) -> None:
        self._settings, self._kafka, self._reader = settings, settings.kafka, reader

    def find(
        self, source: Partition, positions: Collection[Position], carried: Mapping[str, Carried]
    ) -> dict[str, Flow | Miss]:
        positions = sorted(positions, key=lambda at: at.order)
        first, end, absent = 0, 0, Miss("unknown", f"{source.topic} is not a topic that the workers read")
        messages: dict[int, Message] = {}
        # A label must not make a worker read, and republish, any other topic.
        if source.topic in self._settings.input_topics or self._is_read_by_another(source):
            absent = Miss("unknown", f"{source} has no flow at that offset")
            if source.number < 2**31 and self._has_partition(source):
                first, end = self._reader(source.topic).bounds(source.number)
                present = sorted({at.offset for at in positions if first <= at.offset < end})
                messages = self._reader(source.topic).at(source.number, present)
        records = self._parse(source, messages, first, set(positions)) if messages else {}
        uncarried = {at: messages[at.offset] for at in positions if at in records and at.id not in carried}
        verdicts = self._verdicts(source, uncarried) if uncarried else {}

        found: dict[str, Flow | Miss] = {}
        for at in positions:
            name, record = at.id, records.get(at)
            inline = int(record.frame["label"][0]) if record else UNKNOWN
            if name in carried:
                found[name] = Flow(name, *carried[name], inline)
            elif at.offset < first:
                found[name] = Miss("expired", f"its flow has expired: {source} now starts at offset {first}")
            elif record is None:
                found[name] = absent
            elif at not in verdicts:
                found[name] = Miss("waiting", "its flow has no verdict yet")
            else:
                found[name] = Flow(
                    name, example_of(record, self._settings.stream.features), verdicts[at], inline
                )
        return found

    def _is_read_by_another(self, source: Partition) -> bool:
        """Workers that share a prefix may read different topics, and any of them may get the label."""
        exists = source.number < partition_counts(self._kafka).get(source.topic, 0)
        return exists and self._answered(source) is not None

    def _has_partition(self, source: Partition) -> bool:
        reader = self._reader(source.topic)
        if source.number not in reader.partitions:
            reader.refresh_partitions()
        return source.number in reader.partitions

    def _parse(
        self, source: Partition, messages: Mapping[int, Message], first: int, wanted: Set[Position]
    ) -> dict[Position, Records]:
        formats = self._settings.stream.formats
        parser = MessageParser(formats)
        if parser.reader.infers_tables:  # a table's columns are inferred from its first rows
            opening = self._reader(source.topic).between(source.number, first, first + _TABLE_SAMPLE)
            parser.parse([message.value() for message in opening])
        offsets = np.array(sorted(messages))
        parsed = parser.parse([messages[offset].value() for offset in offsets.tolist()], source.topic)
        return {
            at: Records(found.layout, found.frame.slice(row, 1))
            for found in parsed.records
            for row, place in enumerate(
                parsed.positions(found.frame["index"].to_numpy(), offsets).iter_rows()
            )
            if (at := Position(*source, *place)) in wanted
        }

    def _verdicts(
        self, source: Partition, flows: Mapping[Position, Message]
    ) -> dict[Position, GivenVerdict | None]:
        """None for a verdict that is lost. Flows that are still to be scored are left out."""
        answered = self._answered(source)
        if answered is not None and min(at.offset for at in flows) >= answered:
            return {}
        reader = self._reader(self._kafka.topic(VERDICTS))
        number = output_partition(source, len(reader.refresh_partitions()))

        def read(start: int, stop: int) -> list[tuple[int, bytes]]:
            return [(place_of(each)[1], each.value() or b"") for each in reader.between(number, start, stop)]

        search = VerdictSearch(source, read, *reader.settled_bounds(number))
        unpublished = _PASSED if self._settings.publish_verdicts == "anomalies" else None
        verdicts: dict[Position, GivenVerdict | None] = {}
        for at, message in flows.items():
            if answered is not None and at.offset >= answered:
                break
            try:
                # A worker that keeps up answers a flow just after it is written.
                verdict = search.find(
                    at.order, partial(reader.offset_at, number, message.timestamp()[1] / 1000)
                )
                if verdict or answered is not None:
                    verdicts[at] = verdict or unpublished
            except GaveUpError:
                verdicts[at] = None
        return verdicts

    def _answered(self, source: Partition) -> int | None:
        """The offset up to which the detect stage has committed, if the broker knows."""
        properties = {"group.id": self._kafka.prefix, "isolation.level": "read_uncommitted"}
        with closing(new_consumer(self._kafka, properties)) as group, explained(self._kafka, "read offsets"):
            committed = committed_offsets(group, [source]).get(source)
        return committed.offset if committed else None
