"""Google Cloud's VPC flow logs: the `jsonPayload` of a log entry."""

from streamids.formats.cells import Cells, Columns, first_known
from streamids.formats.sensor import Sensor, names
from streamids.formats.sensors import icmp


def _normalise(cells: Cells) -> Columns:
    source, destination = cells.address("connection.src_ip"), cells.address("connection.dest_ip")
    start, protocol = cells.time("start_time"), cells.protocol("connection.protocol")
    cells.require({"connection.src_ip": source, "connection.dest_ip": destination})
    ports = cells.port("connection.src_port"), cells.port("connection.dest_port")
    return {
        "time": start,
        "src_ip": source,
        "dst_ip": destination,
        **icmp.ports(protocol, *ports, cells.unknown, cells.unknown),
        "protocol": protocol,
        "duration": cells.elapsed(start, "end_time"),
        "src_bytes": first_known(cells.count("bytes_sent"), cells.count("bytes_dropped")),
        "src_packets": first_known(cells.count("packets_sent"), cells.count("packets_dropped")),
        "state": cells.text("drop_reason", lambda reason: "REJ" if "FIREWALL" in reason else None),
    }


_NUMBERS = names(
    "start_time end_time connection.src_port connection.dest_port bytes_sent packets_sent bytes_dropped "
    "packets_dropped"
)
_TEXTS = names("connection.src_ip connection.dest_ip connection.protocol drop_reason")

SENSOR = Sensor(
    name="gcp-vpc",
    # The firewall's log has a `connection` too, and none of the rest.
    marks=("connection.src_ip|connection.dest_ip", "start_time|bytes_sent|packets_sent"),
    numbers=_NUMBERS,
    texts=_TEXTS,
    # The Logs Explorer's CSV has the whole path in its header.
    aliases={f"jsonPayload.{name}": name for name in (*_NUMBERS, *_TEXTS)},
    normalise=_normalise,
    example={
        "insertId": "1k2j3h4g5f6d7s", "timestamp": "2023-11-14T22:13:28.104Z",
        "logName": "projects/example/logs/compute.googleapis.com%2Fvpc_flows",
        "jsonPayload": {
            "connection": {
                "src_ip": "10.1.2.3", "src_port": 50312, "dest_ip": "192.0.2.80", "dest_port": 443,
                "protocol": 6,
            },
            "reporter": "SRC", "bytes_sent": "700", "packets_sent": "10",
            "start_time": "2023-11-14T22:13:20.250000000Z", "end_time": "2023-11-14T22:13:21.750000000Z",
        },
    },
)  # fmt: skip
