"""The normalised flow itself: what `streamids read` prints, and what a user's columns can be mapped to."""

from dataclasses import replace
from functools import partial

from streamids.formats.cells import Cells, Columns, first_known, missing
from streamids.formats.labels import by_name
from streamids.formats.sensor import Sensor, names

_COUNTS = names("src_bytes dst_bytes src_packets dst_packets")


def normalise(cells: Cells, addressed: bool = True) -> Columns:
    source, destination = cells.address("src_ip"), cells.address("dst_ip")
    if addressed:
        cells.reject(missing(source) & missing(destination), "src_ip", "is missing")
    time = cells.time("time")
    return {
        "sensor_id": cells.identifier("sensor_id"),
        "time": time,
        "src_ip": source,
        "src_port": cells.port("src_port"),
        "dst_ip": destination,
        "dst_port": cells.port("dst_port"),
        "protocol": cells.protocol("protocol"),
        "duration": first_known(cells.number("duration"), cells.elapsed(time, "end_time")),
        **{name: cells.count(name) for name in _COUNTS},
        "service": cells.text("service", str.lower),
        "state": cells.text("state", str.upper),
        "tcp_flags": cells.count("tcp_flags", 0xFFFF),
        "src_local": cells.truth("src_local"),
        "dst_local": cells.truth("dst_local"),
    }


SENSOR = Sensor(
    name="flow",
    marks=("src_ip", "dst_ip", "src_bytes|src_packets"),
    numbers=(*names("time end_time src_port dst_port duration tcp_flags"), *_COUNTS),
    texts=names("sensor_id src_ip dst_ip protocol service state src_local dst_local"),
    aliases={"timestamp": "time", "start_time": "time", "ts": "time", "proto": "protocol"}
    | {"conn_state": "state", "src_pkts": "src_packets", "dst_pkts": "dst_packets"},
    normalise=normalise,
    label=by_name,
    shadowed=("service",),
    example={
        "time": 1700000000.25, "src_ip": "10.1.2.3", "src_port": 50312, "dst_ip": "192.0.2.80",
        "dst_port": 443,
        "protocol": "tcp", "duration": 1.5, "src_bytes": 1220, "dst_bytes": 4616, "src_packets": 10,
        "dst_packets": 8, "service": "ssl", "state": "SF", "tcp_flags": 19,
    },
)  # fmt: skip


def with_columns(columns: dict[str, str]) -> Sensor:
    """The flow read from columns of other names. `columns` maps each field to its column."""
    displaced = {name: "" for name, field in SENSOR.spellings.items() if field in columns}
    aliases = {**SENSOR.aliases, **displaced}
    aliases = {spelling: name for spelling, name in aliases.items() if spelling not in columns.values()}
    aliases |= {column: name for name, column in columns.items()}
    addresses = [columns[name] for name in ("src_ip", "dst_ip") if name in columns]
    return replace(
        SENSOR,
        marks=tuple(addresses or columns.values()),
        aliases=aliases,
        normalise=partial(normalise, addressed=bool(addresses)),
    )
