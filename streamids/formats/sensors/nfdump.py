"""nfdump's CSV and JSON. Its field names changed in 1.7, and those of its CSV again later."""

import re

import numpy as np

from streamids.formats.cells import Cells, Columns, Numbers, first_known
from streamids.formats.network import flags_from_hex, flags_from_letters
from streamids.formats.sensor import Sensor, names
from streamids.formats.sensors import icmp
from streamids.formats.sensors.exporters import denial_state, firewall_events, given
from streamids.formats.times import LATEST, between
from streamids.formats.words import Words

_SPELLINGS = {
    "first": "ts t_first firstSeen",
    "last": "te t_last lastSeen",
    "received": "tr",
    "t_event": "eventTime",
    "event": "event nat_event",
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
_COUNTS = {
    "src_bytes": "in_bytes",
    "dst_bytes": "out_bytes",
    "src_packets": "in_packets",
    "dst_packets": "out_packets",
}


def _flags(text: str) -> int:
    if text[:2].lower() == "0x":
        return flags_from_hex(text)
    return flags_from_letters(text)


def _event_time(cells: Cells) -> Numbers:
    """The JSON does not pad these milliseconds: `.5` is 5 ms."""

    def excess(text: str) -> float:
        short = re.search(r":\d\d\.([0-9]{1,2})$", text)
        return float(f"0.{short[1]}") - int(short[1]) / 1000 if short else 0

    return cells.time("t_event", zero_is_unknown=True) - cells.coded("t_event", excess)


def _dotted_icmp(text: str) -> int | None:
    """The newer CSV has `type.code` in place of a port. It is read as text, as 3.1 is not 3.10."""
    dotted = re.fullmatch(r"([0-9]{1,3})\.([0-9]{1,3})", text)
    return int(dotted[1]) * 256 + int(dotted[2]) if dotted and int(dotted[1]) < 256 else None


def _ports(cells: Cells, protocol: Words) -> dict[str, Numbers]:
    port, is_icmp = cells.number("dst_port", high=65535), protocol.among("icmp")
    if is_icmp.any():
        port = np.where(is_icmp, first_known(cells.coded("dst_port", _dotted_icmp), port), port)
    cells.reject(np.floor(port) < port, "dst_port", "is not a whole number")
    kind, code = cells.port("icmp_type"), cells.port("icmp_code")
    return icmp.netflow_ports(protocol, cells.port("src_port"), port, kind, code)


def _normalise(cells: Cells) -> Columns:
    source = cells.address("src4_addr", "src6_addr")
    destination = cells.address("dst4_addr", "dst6_addr")
    protocol, events = cells.protocol("proto"), firewall_events(cells, "event")
    cells.require({"src4_addr": source, "dst4_addr": destination})
    start, end, received = (cells.time(name, zero_is_unknown=True) for name in ("first", "last", "received"))
    event_time = _event_time(cells)
    counts = {name: given(cells.count(field)) for name, field in _COUNTS.items()}
    uncounted = np.isnan(list(counts.values())).all(axis=0)
    # The CSV's duration is a wrapped difference, or 0, if the exporter left out a time.
    stated = cells.number("duration", high=2.0**64)
    unsound = (stated > LATEST) | np.isnan(start) | (uncounted & (stated == 0))
    duration = first_known(np.where(unsound, np.nan, stated), between(start, first_known(end, event_time)))
    # The CSV does not name a firewall's events. One that opens a connection has no counts and no end.
    cells.skip(uncounted & np.isnan(duration) & events.missing() & ("duration" in cells))
    return {
        "time": first_known(start, event_time, end, received),
        "src_ip": source,
        "dst_ip": destination,
        **_ports(cells, protocol),
        "protocol": protocol,
        "duration": duration,
        **counts,
        "state": denial_state(events),
        "tcp_flags": np.where(protocol.among("tcp"), given(cells.coded("tcp_flags", _flags)), np.nan),
    }


SENSOR = Sensor(
    name="nfdump",
    marks=("first|t_event", "src4_addr|src6_addr|dst4_addr|dst6_addr", "in_packets|in_bytes"),
    numbers=(*names("first last received duration src_port icmp_type icmp_code"), *_COUNTS.values()),
    texts=names("src4_addr dst4_addr src6_addr dst6_addr dst_port proto tcp_flags event t_event"),
    aliases={spelling: name for name, spellings in _SPELLINGS.items() for spelling in names(spellings)},
    normalise=_normalise,
    shadowed=("event",),
    # Its `label` is the name of the filter that matched.
    label=None,
    example={
        "type": "FLOW", "sampled": 0, "first": "2023-11-14T22:13:20.250", "last": "2023-11-14T22:13:21.750",
        "received": "2023-11-14T22:14:25.000", "in_packets": 10, "in_bytes": 1220, "proto": 6,
        "tcp_flags": "...A..SF", "src_port": 50312, "dst_port": 443, "src_tos": 0, "src4_addr": "10.1.2.3",
        "dst4_addr": "192.0.2.80", "label": "<none>",
    },
)  # fmt: skip
