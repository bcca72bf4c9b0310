"""Filebeat's Zeek and Suricata modules, which move some of a sensor's fields to their ECS names.

Which ones have moved depends on the version, and on whether Elasticsearch's ingest pipeline has run.
"""

from collections.abc import Set
from dataclasses import replace
from typing import Any

from streamids.formats.cells import Cells, Columns, first_known
from streamids.formats.sensor import Sensor, fold, names
from streamids.formats.sensors import suricata, zeek, zeek_names

_ZEEK_LOGS = "session_id dns http ssl files x509 weird notice stats capture_loss dhcp pe ocsp software"
_ZEEK_KEYS = {fold(f"zeek.{name}") for name in names(_ZEEK_LOGS)}


def _module(sensor: Sensor, prefix: str, moved: dict[str, str], **changes: Any) -> Sensor:
    """`moved` gives each field's ECS names. The field under the module's prefix comes first."""
    fields = (*sensor.numbers, *sensor.texts)
    aliases = dict.fromkeys(fields, "") | {f"{prefix}.{name}": name for name in fields}
    aliases |= {spelling: name for name, spellings in moved.items() for spelling in names(spellings)}
    return replace(sensor, name=f"{sensor.name}-filebeat", aliases=aliases, headerless=(), **changes)


def _is_other_zeek_log(keys: Set[str]) -> bool:
    return not _ZEEK_KEYS.isdisjoint(keys)


def _normalise_zeek(cells: Cells) -> Columns:
    duration = first_known(cells.number("duration"), cells.nanoseconds("event.duration"))
    return zeek.normalise(cells) | {"duration": duration}


_ENDPOINTS = {
    "source": {"ip": "10.1.2.3", "port": 50312, "packets": 10},
    "destination": {"ip": "192.0.2.80", "port": 443, "packets": 8},
}

ZEEK = _module(
    zeek.SENSOR,
    "zeek.connection",
    {
        "ts": "event.start @timestamp", "uid": "zeek.session_id", "duration": "temp.duration",
        "id.orig_h": "source.ip source.address",
        "id.orig_p": "source.port zeek.connection.icmp.type",
        "id.resp_h": "destination.ip destination.address",
        "id.resp_p": "destination.port zeek.connection.icmp.code",
        "proto": "network.transport", "service": "network.protocol network.application",
        "conn_state": "zeek.connection.state", "orig_ip_bytes": "source.bytes", "orig_pkts": "source.packets",
        "resp_ip_bytes": "destination.bytes", "resp_pkts": "destination.packets",
    },
    marks=("zeek.connection.state|zeek.connection.conn_state|zeek.connection.history",),
    numbers=(*zeek.SENSOR.numbers, "event.duration"),
    normalise=_normalise_zeek,
    is_other_event=_is_other_zeek_log,
    example={
        "@timestamp": "2023-11-14T22:14:25.000Z", "event": {"module": "zeek", "dataset": "zeek.connection"},
        "source": _ENDPOINTS["source"] | {"bytes": 1220},
        "destination": _ENDPOINTS["destination"] | {"bytes": 4616},
        "network": {"transport": "tcp", "protocol": "ssl"}, "temp": {"duration": 1.5},
        "service": {"type": "zeek"},
        "zeek": {
            "session_id": "CkT4xq2mB9aLw7Rz1e",
            "connection": {"ts": 1700000000.25, "state": "SF", "history": "ShADadFf", "missed_bytes": 0},
        },
    },
)  # fmt: skip


def _zeek_names(sensor: Sensor, log: str, moved: dict[str, str], marks: str) -> Sensor:
    moved = moved | {
        "ts": "@timestamp", "id.orig_h": "source.ip source.address", "id.orig_p": "source.port",
        "id.resp_h": "destination.ip destination.address", "id.resp_p": "destination.port",
    }  # fmt: skip
    example = {names(moved.get(key, f"zeek.{log}.{key}"))[0]: value for key, value in sensor.example.items()}
    return _module(sensor, f"zeek.{log}", moved, marks=names(marks), example=example)


_DNS, _TLS, _HTTP = zeek_names.SENSORS
_REQUEST = {"host": "url.domain", "uri": "url.original", "method": "http.request.method"}
ZEEK_NAMES = (
    _zeek_names(_DNS, "dns", {}, "zeek.dns.query"),
    _zeek_names(_TLS, "ssl", {"server_name": "zeek.ssl.server.name"}, "zeek.ssl.server_name"),
    _zeek_names(_HTTP, "http", _REQUEST, "zeek.http.trans_depth"),
)

SURICATA = _module(
    suricata.SENSOR,
    "suricata.eve",
    {
        "src_ip": "source.ip source.address", "src_port": "source.port",
        "dest_ip": "destination.ip destination.address", "dest_port": "destination.port",
        "proto": "network.transport", "app_proto": "network.protocol",
        "timestamp": "@timestamp", "http.hostname": "url.domain destination.domain",
        "http.url": "url.original", "http.http_method": "http.request.method",
        "flow.start": "event.start", "flow.end": "event.end",
        "flow.bytes_toserver": "source.bytes", "flow.pkts_toserver": "source.packets",
        "flow.bytes_toclient": "destination.bytes", "flow.pkts_toclient": "destination.packets",
    },
    marks=("suricata.eve.event_type",),
    example={
        "@timestamp": "2023-11-14T22:14:25.000Z",
        "event": {"start": "2023-11-14T22:13:20.250Z", "end": "2023-11-14T22:13:21.750Z"},
        "source": _ENDPOINTS["source"] | {"bytes": 1360},
        "destination": _ENDPOINTS["destination"] | {"bytes": 4728},
        "network": {"transport": "tcp", "protocol": "tls"}, "host": {"name": "sensor-1"},
        "suricata": {
            "eve": {name: suricata.SENSOR.example[name] for name in ("event_type", "flow_id", "tcp")}
        },
    },
)  # fmt: skip
