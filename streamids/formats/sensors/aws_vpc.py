"""AWS VPC flow logs, in the default layout or a custom one."""

import numpy as np

from streamids.formats.cells import Cells, Columns, missing
from streamids.formats.sensor import Headerless, Sensor, names
from streamids.formats.sensors import icmp

_DEFAULT_FIELDS = names(
    "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end "
    "action log-status"
)


def _normalise(cells: Cells) -> Columns:
    # `srcaddr` and `dstaddr` give an interface's primary address in place of a pod's or a secondary one.
    source = cells.address("pkt-srcaddr", "srcaddr")
    destination = cells.address("pkt-dstaddr", "dstaddr")
    start, protocol, status = (
        cells.time("start"),
        cells.protocol("protocol"),
        cells.text("log-status", str.upper),
    )
    # A custom layout may leave log-status out, and a row without traffic is then all dashes.
    no_traffic = missing(status) & missing(source) & missing(destination) & missing(protocol)
    cells.skip(status.among("NODATA", "SKIPDATA") | no_traffic)
    cells.require({"srcaddr": source, "dstaddr": destination})
    return {
        "time": start,
        "src_ip": source,
        "dst_ip": destination,
        **icmp.ports(protocol, cells.port("srcport"), cells.port("dstport"), cells.unknown, cells.unknown),
        "protocol": protocol,
        "duration": cells.elapsed(start, "end"),
        "src_bytes": cells.count("bytes"),
        "src_packets": cells.count("packets"),
        "state": cells.text("action", lambda action: "REJ" if action.upper() == "REJECT" else None),
        "tcp_flags": np.where(protocol.among("tcp"), cells.count("tcp-flags", 255), np.nan),
    }


SENSOR = Sensor(
    name="aws-vpc",
    marks=(
        "srcaddr|pkt-srcaddr|log-status",
        "dstaddr|pkt-dstaddr|interface-id",
        "start|end|action|interface-id",
    ),
    numbers=names("srcport dstport packets bytes start end tcp-flags"),
    texts=names("srcaddr dstaddr pkt-srcaddr pkt-dstaddr protocol action log-status"),
    normalise=_normalise,
    headerless=(Headerless(_DEFAULT_FIELDS, r"\d,(\d+|unknown|-),eni-"),),
    example={
        "version": 2, "account-id": "000011112222", "interface-id": "eni-0a1b2c3d4e5f60718",
        "srcaddr": "10.1.2.3", "dstaddr": "192.0.2.80", "srcport": 50312, "dstport": 443, "protocol": 6,
        "packets": 10, "bytes": 1220, "start": 1700000000, "end": 1700000001, "action": "ACCEPT",
        "log-status": "OK",
    },
)  # fmt: skip
