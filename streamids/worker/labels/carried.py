"""The flows whose features travel in alerts and label requests, with the host context they had."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, cast

import orjson
from confluent_kafka import Message

from streamids.alerts.scored import Example
from streamids.alerts.shapes import native
from streamids.errors import StreamidsError
from streamids.kafka.reader import TopicReader, place_of
from streamids.pipeline.labelled_examples import GivenVerdict
from streamids.worker.control import events
from streamids.worker.control.overview import LOOK_BACK_SECONDS

_MOST_IDS = 200_000

Place = tuple[int, int]


class Carried(NamedTuple):
    example: Example
    verdict: GivenVerdict


class Carrier(NamedTuple):
    id: str
    flows: dict[str, Carried | None]
    """None for a finding's own sample, which has no features."""
    finding: tuple[str, str] | None = None
    """The key and kind, if the message is a finding's alert."""

    def with_features(self) -> dict[str, Carried]:
        return {name: flow for name, flow in self.flows.items() if flow}


def alert_carrier(message: dict[str, Any]) -> Carrier:
    alert = native(message)
    flagged = {"anomaly": True, "warming_up": False}
    flows = {
        str(sample["id"]): _carried(sample | flagged) if "example" in sample else None
        for sample in alert["samples"]
    }
    finding = (str(alert["finding"]), str(alert["kind"])) if alert["finding"] else None
    return Carrier(str(alert["id"]), flows, finding)


def request_carrier(message: dict[str, Any]) -> Carrier:
    return Carrier(str(message["id"]), {str(message["id"]): _carried(message)})


class CarrierIndex:
    """Where in a topic each id was last seen. It reads only what is new since it last looked."""

    def __init__(self, reader: TopicReader, decode: Callable[[dict[str, Any]], Carrier]) -> None:
        self._reader, self._decode = reader, decode
        self._places: OrderedDict[str, Place] = OrderedDict()
        since = time.time() - LOOK_BACK_SECONDS
        self._read_to = {partition: reader.offset_at(partition, since) for partition in reader.partitions}

    def refresh(self) -> None:
        ends = {partition: self._reader.bounds(partition)[1] for partition in self._read_to}
        self._reader.seek(self._read_to)
        for message in self._reader.to_end(ends):
            if carrier := self._carrier(message):
                for name in (*carrier.with_features(), carrier.id):
                    self._places[name] = place_of(message)
                    self._places.move_to_end(name)
                while len(self._places) > _MOST_IDS:
                    self._places.popitem(last=False)
        self._read_to = ends

    def place(self, name: str) -> Place | None:
        return self._places.get(name)

    def fetch(self, places: Iterable[Place]) -> dict[Place, Carrier]:
        """The messages that are still there."""
        wanted, found = set(places), {}
        for partition in self._reader.partitions:
            offsets = [offset for number, offset in wanted if number == partition]
            for offset, message in self._reader.at(partition, offsets).items():
                if carrier := self._carrier(message):
                    found[partition, offset] = carrier
        return found

    def _carrier(self, message: Message) -> Carrier | None:
        # Anyone may have written there.
        with suppress(StreamidsError, ValueError, TypeError, KeyError, AttributeError):
            return self._decode(orjson.loads(message.value() or b""))
        return None


def _carried(flow: dict[str, Any]) -> Carried:
    example = events.NamedFeatures.model_validate(flow["example"]).model_dump()
    verdict = events.GivenVerdict.model_validate(flow).model_dump()
    return Carried(cast(Example, example), cast(GivenVerdict, verdict))
