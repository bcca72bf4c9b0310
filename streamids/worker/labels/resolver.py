"""Reads labels and finds the flows that they mean. It blocks on Kafka, so it has a thread of its own."""

import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from confluent_kafka import Message

from streamids.alerts.alert import is_alert_id
from streamids.errors import StreamidsError
from streamids.kafka.background import in_background
from streamids.kafka.batches import Partition
from streamids.kafka.reader import LOOK_UPS, TopicReader, place_of
from streamids.kafka.topics import ALERTS, LABEL_REQUESTS
from streamids.pipeline.verdicts import Position
from streamids.worker.labels.carried import Carried, CarrierIndex, Place, alert_carrier, request_carrier
from streamids.worker.labels.flows import FlowFinder
from streamids.worker.labels.ledger import Ledger
from streamids.worker.labels.message import Label, label_time, read_label
from streamids.worker.labels.outcomes import Flow, Miss
from streamids.worker.settings import WorkerSettings

_NO_SAMPLES = Miss("unknown", "the alert has no sample flows to learn from; label a verdict instead")


@dataclass
class Resolved:
    offset: int
    raw: bytes | None
    time: float
    label: Label | None = None
    flows: list[Flow] = field(default_factory=list)
    versions: list[Place] = field(default_factory=list)
    """For an alert: the messages that its flows came from."""
    finding: tuple[str, str] | None = None
    """The key and kind, if the alert is a finding's."""
    miss: Miss | None = None


class Resolver:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._readers: dict[str, TopicReader] = {}
        self._indexes: dict[str, CarrierIndex] = {}
        self._flows = FlowFinder(settings, self._reader)
        self._one_at_a_time = threading.Lock()

    def submit(self, source: Partition, offsets: Sequence[int], ledger: Ledger) -> Future[list[Resolved]]:
        """Resolve the labels at these offsets. The ledger must not change until that is done."""

        def work() -> list[Resolved]:
            with self._one_at_a_time:
                return self._resolve(source, offsets, ledger)

        return in_background("labels", work)

    def _resolve(self, source: Partition, offsets: Sequence[int], ledger: Ledger) -> list[Resolved]:
        try:
            messages = self._reader(source.topic).at(source.number, offsets)
            labels = [_read(message) for _, message in sorted(messages.items())]
            if usable := [(each, each.label.id) for each in labels if each.label]:
                self._find(usable, ledger)
            return labels
        finally:
            for reader in self._readers.values():
                reader.rest()

    def _find(self, labels: list[tuple[Resolved, str]], ledger: Ledger) -> None:
        alerts = self._index(ALERTS)
        for each, name in labels:
            if is_alert_id(name) and (latest := alerts.place(name)):
                # An alert's samples change as it grows, and a correction must reach the earlier ones.
                earlier = entry.versions if (entry := ledger.get(name)) else []
                each.versions = sorted({latest, *((number, offset) for number, offset in earlier)})
        versions = alerts.fetch(place for each, _ in labels for place in each.versions)
        carried = {name: flow for each in versions.values() for name, flow in each.with_features().items()}
        positions = {name: position for _, name in labels if (position := Position.parse(name))}
        named = {position.id for position in positions.values()}
        for index in (alerts, self._index(LABEL_REQUESTS)):
            for carrier in index.fetch(filter(None, map(index.place, named - carried.keys()))).values():
                carried |= {name: flow for name, flow in carrier.with_features().items() if name in named}
        found = self._look_up(named.union(*(carrier.flows for carrier in versions.values())), carried)
        for each, name in labels:
            if name in positions:
                results = [found[positions[name].id]]
            else:
                carriers = [versions[place] for place in each.versions if place in versions]
                samples = dict.fromkeys(sample for carrier in carriers for sample in carrier.flows)
                results = [found[sample] for sample in samples if sample in found]
                results = results or [_NO_SAMPLES if carriers else _no_alert(name)]
                each.finding = carriers[-1].finding if carriers else None
            each.flows = [result for result in results if isinstance(result, Flow)]
            # A finding can be labelled even if its flows are gone, or it never had any.
            if not each.finding:
                each.miss = next((result for result in results if isinstance(result, Miss)), None)

    def _look_up(self, ids: Collection[str], carried: Mapping[str, Carried]) -> dict[str, Flow | Miss]:
        by_source = defaultdict(list)
        for position in filter(None, map(Position.parse, ids)):
            by_source[Partition(position.topic, position.partition)].append(position)
        found: dict[str, Flow | Miss] = {}
        for source, positions in by_source.items():
            found |= self._flows.find(source, positions, carried)
        return found

    def _reader(self, topic: str) -> TopicReader:
        if topic not in self._readers:
            self._readers[topic] = TopicReader(self._settings.kafka, topic, LOOK_UPS)
        return self._readers[topic]

    def _index(self, name: str) -> CarrierIndex:
        if name not in self._indexes:
            decode = alert_carrier if name == ALERTS else request_carrier
            self._indexes[name] = CarrierIndex(self._reader(self._settings.kafka.topic(name)), decode)
        self._indexes[name].refresh()
        return self._indexes[name]


def _read(message: Message) -> Resolved:
    written = message.timestamp()[1] / 1000
    resolved = Resolved(place_of(message)[1], message.value(), written)
    try:
        label = read_label(resolved.raw)
        resolved.time = label_time(label, written)
        resolved.label = label
    except StreamidsError as problem:
        resolved.miss = Miss("invalid", f"not a label: {problem}")
    return resolved


def _no_alert(name: str) -> Miss:
    if is_alert_id(name):
        return Miss("expired", "no alert of the last seven days has that id")
    return Miss(
        "unknown", "the id is neither an alert's (alert-...) nor a verdict's (TOPIC:PARTITION:OFFSET)"
    )
