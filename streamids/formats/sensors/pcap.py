"""What codecs/meter.py makes of a packet capture: flows, and the names that were asked for in them."""

import numpy as np
import polars as pl

from streamids.formats.cells import Cells, Columns
from streamids.formats.names import NameReader, http_target
from streamids.formats.sensor import Sensor, names
from streamids.formats.sensors import flow
from streamids.formats.states import connection_state, either_side

_NAME_FIELDS = names("name method uri nonexistent answers")


def _normalise(cells: Cells) -> Columns:
    cells.skip(cells.text("pcap_record").among("dns", "tls", "http"))
    protocol, sent, received = (
        cells.protocol("protocol"),
        cells.count("src_flags", 255),
        cells.count("dst_flags", 255),
    )
    return flow.normalise(cells) | {
        "state": connection_state(protocol, cells.count("dst_packets"), sent, received),
        "tcp_flags": np.where(protocol.among("tcp"), either_side(sent, received), np.nan),
    }


def _names(cells: Cells) -> Columns:
    return http_target(*map(cells.written, ("name", "method", "uri"))) | {
        "kind": cells.text("pcap_record", lambda kind: kind if kind in ("dns", "tls", "http") else None),
        "time": cells.time("time"),
        "src_ip": cells.address("src_ip"),
        "src_port": cells.port("src_port"),
        "dst_ip": cells.address("dst_ip"),
        "dst_port": cells.port("dst_port"),
        "nonexistent": pl.Series(cells.truth("nonexistent") == 1),
        "answers": cells.written("answers"),
    }


SENSOR = Sensor(
    name="pcap",
    marks=("pcap_record",),
    numbers=names(
        "time src_port dst_port duration src_bytes dst_bytes src_packets dst_packets src_flags dst_flags"
    ),
    texts=(*names("pcap_record src_ip dst_ip protocol service"), *_NAME_FIELDS),
    normalise=_normalise,
    names=NameReader(_NAME_FIELDS, ("name",), _names),
    example={
        "pcap_record": "flow", "time": 1700000000.25, "src_ip": "10.1.2.3", "src_port": 50312,
        "dst_ip": "192.0.2.80", "dst_port": 443, "protocol": 6, "duration": 1.5, "src_bytes": 1220,
        "dst_bytes": 4616, "src_packets": 10, "dst_packets": 8, "service": "ssl", "src_flags": 19,
        "dst_flags": 19,
    },
)  # fmt: skip
