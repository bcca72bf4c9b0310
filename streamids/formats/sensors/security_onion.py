"""Zeek's conn log after Security Onion's ingest pipeline, which renames its fields and keeps their units."""

from dataclasses import replace

from streamids.formats.sensors import zeek

_RENAMED = {
    "ts": "@timestamp", "uid": "log.id.uid", "id.orig_h": "source.ip", "id.orig_p": "source.port",
    "id.resp_h": "destination.ip", "id.resp_p": "destination.port", "proto": "network.transport",
    "service": "network.protocol", "duration": "event.duration", "conn_state": "connection.state",
    "history": "connection.history", "local_orig": "connection.local.originator",
    "local_resp": "connection.local.responder", "orig_bytes": "client.bytes", "orig_pkts": "client.packets",
    "orig_ip_bytes": "client.ip_bytes", "resp_bytes": "server.bytes", "resp_pkts": "server.packets",
    "resp_ip_bytes": "server.ip_bytes",
}  # fmt: skip

SENSOR = replace(
    zeek.SENSOR,
    name="zeek-security-onion",
    marks=("connection.state", "client.ip_bytes"),
    aliases=dict.fromkeys(_RENAMED, "") | {spelling: name for name, spelling in _RENAMED.items()},
    headerless=(),
    is_other_event=None,
    may_carry_original=True,
    example={spelling: zeek.SENSOR.example[name] for name, spelling in _RENAMED.items()},
)
