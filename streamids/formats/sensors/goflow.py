"""goflow2's JSON for NetFlow, IPFIX and sFlow. Versions 1 and 2 differ in spelling and in time units."""

import numpy as np

from streamids.formats.cells import MAX_COUNT, Cells, Columns, Numbers, first_known, missing
from streamids.formats.sensor import Sensor, names
from streamids.formats.times import between


def _given(values: Numbers) -> Numbers:
    """goflow2 writes 0 for whatever the exporter left out."""
    return np.where(values > 0, values, np.nan)


def _time(cells: Cells, name: str) -> Numbers:
    return first_known(*(_given(cells.time(name + unit)) for unit in ("_ns", "_ms", "")))


def _normalise(cells: Cells) -> Columns:
    source, destination = cells.address("src_addr"), cells.address("dst_addr")
    # sFlow also samples frames that are not IP.
    not_ip = cells.coded("etype", lambda etype: etype.lower() not in ("ipv4", "ipv6", "2048", "34525")) == 1
    neither = missing(source) & missing(destination)
    cells.skip(neither & not_ip)
    cells.reject(neither, "src_addr", "is missing")
    start, rate = _time(cells, "time_flow_start"), np.fmax(cells.count("sampling_rate", 2**32), 1)
    protocol = cells.protocol("proto")
    counts = {name: cells.count(name) * rate for name in ("bytes", "packets")}
    for name, values in counts.items():
        cells.reject(values > MAX_COUNT, name, "is too large for its sampling rate")
    return {
        "time": first_known(start, _time(cells, "time_received")),
        "src_ip": source,
        "src_port": cells.port("src_port"),
        "dst_ip": destination,
        "dst_port": cells.port("dst_port"),
        "protocol": protocol,
        "duration": between(start, _time(cells, "time_flow_end")),
        "src_bytes": counts["bytes"],
        "src_packets": counts["packets"],
        "tcp_flags": np.where(protocol.among("tcp"), _given(cells.count("tcp_flags", 0xFFFF)) % 256, np.nan),
    }


_TIMES = tuple(
    f"time_{event}{unit}" for event in ("flow_start", "flow_end", "received") for unit in ("_ns", "_ms", "")
)

SENSOR = Sensor(
    name="goflow2",
    marks=("src_addr|dst_addr|etype", "|".join((*_TIMES, "sampler_address", "sampling_rate"))),
    numbers=(*_TIMES, *names("sampling_rate bytes packets src_port dst_port tcp_flags")),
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
