"""goflow2's records of NetFlow, IPFIX and sFlow. Versions 1 and 2 differ in spelling and in time units."""

import numpy as np

from streamids.formats.cells import Cells, Columns, Numbers, first_known, missing
from streamids.formats.sensor import Sensor, names
from streamids.formats.sensors import icmp
from streamids.formats.sensors.exporters import given, unsampled
from streamids.formats.times import between


def _time(cells: Cells, name: str) -> Numbers:
    return first_known(*(given(cells.time(name + unit)) for unit in ("_ns", "_ms", "")))


def _normalise(cells: Cells) -> Columns:
    source, destination = cells.address("src_addr"), cells.address("dst_addr")
    # sFlow also samples frames that are not IP.
    not_ip = cells.coded("etype", lambda etype: etype.lower() not in ("ipv4", "ipv6", "2048", "34525")) == 1
    neither = missing(source) & missing(destination)
    cells.skip(neither & not_ip)
    cells.reject(neither, "src_addr", "is missing")
    start, rate = _time(cells, "time_flow_start"), cells.count("sampling_rate", 2**32)
    size, packets = (unsampled(cells, name, given(cells.count(name)), rate) for name in ("bytes", "packets"))
    duration = between(start, _time(cells, "time_flow_end"))
    protocol = cells.protocol("proto")
    ports = (cells.port(name) for name in ("src_port", "dst_port", "icmp_type", "icmp_code"))
    return {
        "time": first_known(start, _time(cells, "time_received")),
        "src_ip": source,
        "dst_ip": destination,
        **icmp.netflow_ports(protocol, *ports),
        "protocol": protocol,
        # goflow2 reads neither a firewall's counts nor its times, and gives the export time for both ends.
        "duration": np.where(np.isnan(size) & np.isnan(packets), given(duration), duration),
        "src_bytes": size,
        "src_packets": packets,
        "tcp_flags": np.where(protocol.among("tcp"), given(cells.count("tcp_flags", 0xFFFF)) % 256, np.nan),
    }


_TIMES = tuple(
    f"time_{event}{unit}" for event in ("flow_start", "flow_end", "received") for unit in ("_ns", "_ms", "")
)

SENSOR = Sensor(
    name="goflow2",
    marks=("src_addr|dst_addr|etype", "|".join((*_TIMES, "sampler_address", "sampling_rate"))),
    numbers=(*_TIMES, *names("sampling_rate bytes packets src_port dst_port tcp_flags icmp_type icmp_code")),
    texts=names("src_addr dst_addr proto etype"),
    normalise=_normalise,
    example={
        "type": "IPFIX", "time_received_ns": 1700000065000000000, "sequence_num": 7, "sampling_rate": 0,
        "sampler_address": "10.0.0.1", "time_flow_start_ns": 1700000000250000000,
        "time_flow_end_ns": 1700000001750000000, "bytes": 1220, "packets": 10, "src_addr": "10.1.2.3",
        "dst_addr": "192.0.2.80", "etype": "IPv4", "proto": "TCP", "src_port": 50312, "dst_port": 443,
        "in_if": 1, "out_if": 2, "tcp_flags": 19, "as_path": [],
    },
)  # fmt: skip
