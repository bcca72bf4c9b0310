"""nfdump's CSV and JSON. Its field names changed in 1.7, and those of its CSV again later."""

import numpy as np

from streamids.formats.cells import Cells, Columns, first_known
from streamids.formats.network import flags_from_hex, flags_from_letters
from streamids.formats.sensor import Sensor, names

_SPELLINGS = {
    "first": "ts t_first firstSeen",
    "last": "te t_last lastSeen",
    "duration": "td",
    "src4_addr": "sa srcAddr",
    "dst4_addr": "da dstAddr",
    "src_port": "sp",
    "dst_port": "dp",
    "proto": "pr",
    "tcp_flags": "flg flags",
    "in_packets": "ipkt packets",
    "in_bytes": "ibyt bytes",
    "out_packets": "opkt",
    "out_bytes": "obyt",
}


def _flags(text: str) -> int:
    if text[:2].lower() == "0x":
        return flags_from_hex(text)
    return flags_from_letters(text)


def _normalise(cells: Cells) -> Columns:
    source = cells.address("src4_addr", "src6_addr")
    destination = cells.address("dst4_addr", "dst6_addr")
    start, protocol = cells.time("first"), cells.protocol("proto")
    cells.require({"first": start, "src4_addr": source, "dst4_addr": destination})
    # For ICMP the CSV has "type.code" in place of a port, and the JSON has no ports.
    icmp, port = protocol.among("icmp"), cells.number("dst_port", high=65535)
    cells.reject(~icmp & (np.floor(port) < port), "dst_port", "is not a whole number")
    # The CSV prints zeros for the reverse direction, whether or not the exporter counts it.
    replies = cells.count("out_packets")
    two_way = replies > 0
    return {
        "time": start,
        "src_ip": source,
        "src_port": np.where(icmp, np.nan, cells.port("src_port")),
        "dst_ip": destination,
        "dst_port": np.where(icmp, np.nan, port),
        "protocol": protocol,
        "duration": first_known(cells.number("duration"), cells.elapsed(start, "last")),
        "src_bytes": cells.count("in_bytes"),
        "dst_bytes": np.where(two_way, cells.count("out_bytes"), np.nan),
        "src_packets": cells.count("in_packets"),
        "dst_packets": np.where(two_way, replies, np.nan),
        "tcp_flags": np.where(protocol.among("tcp"), cells.coded("tcp_flags", _flags), np.nan),
    }


SENSOR = Sensor(
    name="nfdump",
    marks=("first", "src4_addr|src6_addr|dst4_addr|dst6_addr", "in_packets|in_bytes"),
    numbers=names("first last duration src_port dst_port in_packets in_bytes out_packets out_bytes"),
    texts=names("src4_addr dst4_addr src6_addr dst6_addr proto tcp_flags"),
    aliases={spelling: name for name, spellings in _SPELLINGS.items() for spelling in names(spellings)},
    normalise=_normalise,
    # Its `label` is the name of the filter that matched.
    label=None,
    example={
        "type": "FLOW", "sampled": 0, "first": "2023-11-14T22:13:20.250", "last": "2023-11-14T22:13:21.750",
        "received": "2023-11-14T22:14:25.000", "in_packets": 10, "in_bytes": 1220, "proto": 6,
        "tcp_flags": "...A..SF", "src_port": 50312, "dst_port": 443, "src_tos": 0, "src4_addr": "10.1.2.3",
        "dst4_addr": "192.0.2.80", "label": "<none>",
    },
)  # fmt: skip
