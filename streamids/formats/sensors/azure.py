"""Azure's virtual network flow logs, and those of network security groups, which came before them.

A record holds lists of tuples, and each tuple is one flow's beginning, progress, end or denial.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson

from streamids.formats.cells import Cells, Columns, first_known
from streamids.formats.network import protocol_name
from streamids.formats.sensor import Headerless, Sensor, names
from streamids.formats.sensors import icmp
from streamids.formats.states import connection_state
from streamids.formats.times import between
from streamids.formats.words import Words

_CONNECTION = names("timeStamp sourceIP destinationIP sourcePort destinationPort protocol flowDirection")
_COUNTS = {
    "src_packets": "packetsSent",
    "src_bytes": "bytesSent",
    "dst_packets": "packetsReceived",
    "dst_bytes": "bytesReceived",
}
_VIRTUAL_NETWORK = (*_CONNECTION, "flowState", "flowEncryption", *_COUNTS.values())
_SECURITY_GROUP = (*_CONNECTION, "decision", "flowState", *_COUNTS.values())
_OPENING = r"\d{10,13},[\da-f.:]+,[\da-f.:]+,\d*,\d*,"
_LETTERS = {"T": "tcp", "U": "udp"}
_MAX_DEPTH = 10


def records(document: dict[str, Any]) -> list[bytes] | None:
    """Each tuple of a record, or of `{"records": [...]}`, as a message. None if there is no list of them."""
    lists = list(_tuple_lists(document, 0))
    return [message for tuples in lists for message in _messages(tuples)] if lists else None


def _tuple_lists(value: Any, depth: int) -> Iterator[list[Any]]:
    if type(value) is dict and type(value.get("flowTuples")) is list:
        yield value["flowTuples"]
    elif type(value) in (dict, list) and depth < _MAX_DEPTH:
        for inner in value.values() if type(value) is dict else value:
            yield from _tuple_lists(inner, depth + 1)


def _messages(tuples: list[Any]) -> Iterator[bytes]:
    """A tuple's counts run from the flow's previous tuple, whose time is added if it is in this list."""
    previous: dict[tuple[str, ...], str] = {}
    for text in tuples:
        cells = text.split(",") if type(text) is str else []
        fields = _SECURITY_GROUP if cells[5:6] in (["T"], ["U"]) else _VIRTUAL_NETWORK
        # The first version of the security groups' log ends at the decision.
        if len(cells) != len(fields) and not (fields is _SECURITY_GROUP and len(cells) == 8):
            yield orjson.dumps({"flowTuple": ascii(text)[:200]})
            continue
        record, connection = dict(zip(fields, cells, strict=False)), tuple(cells[1:7])
        since = previous.pop(connection, None)
        if record.get("flowState") in ("B", "C"):
            previous[connection] = cells[0]
        if record.get("flowState") in ("C", "E"):
            record["previousTimeStamp"] = since or ""
        yield orjson.dumps(record)


def _state(text: str) -> str:
    if text not in ("B", "C", "E", "D"):
        raise ValueError("is not B, C, E or D")
    return text


def _normalise(cells: Cells) -> Columns:
    cells.reject(cells.written("flowTuple").is_not_null().to_numpy(), "flowTuple", "lacks its 13 fields")
    state = cells.text("flowState", _state)
    denied = state.among("D") | cells.text("decision").among("D")
    # A beginning has no counts, and the flow is reported again with them.
    cells.skip(state.among("B") & ~denied)
    source, destination, time = (
        cells.address("sourceIP"),
        cells.address("destinationIP"),
        cells.time("timeStamp"),
    )
    cells.require({"timeStamp": time, "sourceIP": source, "destinationIP": destination})
    protocol = cells.text("protocol", lambda text: _LETTERS.get(text) or protocol_name(text))
    counts = {name: np.where(denied, np.nan, cells.count(field)) for name, field in _COUNTS.items()}
    since, unknown = cells.time("previousTimeStamp"), cells.unknown
    answered = connection_state(protocol, counts["dst_packets"], unknown, unknown)
    return {
        "time": first_known(since, time),
        "src_ip": source,
        "dst_ip": destination,
        **icmp.ports(protocol, cells.port("sourcePort"), cells.port("destinationPort"), unknown, unknown),
        "protocol": protocol,
        "duration": between(since, time),
        **counts,
        "state": answered.unless(denied, Words(["REJ"], np.zeros(cells.size, np.uint8))),
    }


SENSOR = Sensor(
    name="azure",
    marks=("sourceIP|flowTuple", "flowDirection|flowTuple", "flowState|decision|flowTuple"),
    numbers=(*names("timeStamp previousTimeStamp sourcePort destinationPort"), *_COUNTS.values()),
    texts=names("sourceIP destinationIP protocol flowState decision flowTuple"),
    normalise=_normalise,
    headerless=(
        Headerless(_VIRTUAL_NETWORK, _OPENING + r"\d+,[IO],"),
        Headerless(_SECURITY_GROUP, _OPENING + "[TU],[IO],"),
    ),
    example={
        "timeStamp": "1700000001750", "sourceIP": "10.1.2.3", "destinationIP": "192.0.2.80",
        "sourcePort": "50312", "destinationPort": "443", "protocol": "6", "flowDirection": "O",
        "flowState": "E", "flowEncryption": "NX", "packetsSent": "10", "bytesSent": "1220",
        "packetsReceived": "8", "bytesReceived": "4616", "previousTimeStamp": "1700000000250",
    },
)  # fmt: skip
