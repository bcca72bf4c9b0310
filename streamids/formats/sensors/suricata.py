"""Suricata's EVE `flow` and `netflow` events."""

from collections.abc import Set
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from streamids.formats.cells import Cells, Columns, first_known
from streamids.formats.network import flags_from_hex
from streamids.formats.sensor import Sensor, names
from streamids.formats.sensors import icmp, suricata_names
from streamids.formats.states import connection_state, either_side
from streamids.formats.words import Mask, Words

# A connection's flow and netflow events are written together, so a short memory finds them.
_REMEMBERED = 512
_MAX_HOSTS = 256
_ZEEK_SERVICES = {"tls": "ssl", "krb5": "krb", "dcerpc": "dce_rpc", "failed": None, "unknown": None}


def _service(app_proto: str) -> str | None:
    return _ZEEK_SERVICES.get(app_proto.lower(), app_proto.lower())


def _normalise(cells: Cells) -> Columns:
    kind = cells.text("event_type", str.lower)
    cells.require({"event_type": kind})
    cells.skip(~kind.among("flow", "netflow") & ~kind.missing())
    if cells.skipped.all():
        return {}
    one_way = kind.among("netflow")
    source, destination, protocol = cells.address("src_ip"), cells.address("dest_ip"), cells.protocol("proto")
    # `timestamp` is when the event was logged, which can be hours from the flow.
    start = first_known(cells.time("flow.start"), cells.time("netflow.start"))
    cells.require({"src_ip": source, "dest_ip": destination, "proto": protocol, "flow.start": start})
    replies = cells.count("flow.pkts_toclient")
    sent, received = (cells.coded(f"tcp.tcp_flags_{side}", flags_from_hex) for side in ("ts", "tc"))
    hosts = cells.text("host")
    state = connection_state(protocol, replies, sent, received)
    return {
        "sensor_id": cells.identifier("flow_id"),
        "time": start,
        "src_ip": source,
        "dst_ip": destination,
        **icmp.ports(protocol, *map(cells.port, ("src_port", "dest_port", "icmp_type", "icmp_code"))),
        "protocol": protocol,
        "duration": first_known(cells.elapsed(start, "flow.end"), cells.elapsed(start, "netflow.end")),
        "src_bytes": first_known(cells.count("flow.bytes_toserver"), cells.count("netflow.bytes")),
        "dst_bytes": cells.count("flow.bytes_toclient"),
        "src_packets": first_known(cells.count("flow.pkts_toserver"), cells.count("netflow.pkts")),
        "dst_packets": replies,
        "service": cells.text("app_proto", _service),
        "state": state,
        "tcp_flags": first_known(either_side(sent, received), cells.coded("tcp.tcp_flags", flags_from_hex)),
        "one_way": pl.Series(one_way),
        "host": Words([host or "" for host in hosts.values], hosts.codes),
    }


def _is_other_event(keys: Set[str]) -> bool:
    """Events from below the IP layer have no addresses."""
    return {"event_type", "timestamp"} <= keys and not keys.isdisjoint(
        ("pkt_src", "pcap_cnt", "in_iface", "ether")
    )


def _repeats(frame: pl.DataFrame, memory: dict[str, Any]) -> Mask:
    """Drop an event whose connection was just read from the other kind.

    Without a key, a connection's events can land on different partitions. So once a host is seen to
    write both kinds, all of its netflow events are dropped, until its flow events stop coming.
    """
    recent: list[list[Any]] = memory.get(
        "recent", []
    )  # [id, one_way], with no id for an event that was dropped
    both: dict[str, int] = memory.setdefault("netflows_since_flow", {})
    ids, kinds, hosts = frame["sensor_id"], frame["one_way"], frame["host"]
    repeats = np.zeros(frame.height, np.bool_)
    keys: list[list[Any]] = []
    met = {kinds.all(), kinds.any(), *map(itemgetter(1), recent)}
    # With one kind of event there are no twins, and no need to go event by event.
    if len(met) > 1 or (both and True in met):
        last_seen = {(flow_id, one_way): at for at, (flow_id, one_way) in enumerate(recent, -len(recent))}
        for at, (flow_id, one_way, host) in enumerate(
            zip(ids.to_list(), kinds.to_list(), hosts.to_list(), strict=True)
        ):
            twin = flow_id is not None and at - last_seen.get((flow_id, not one_way), -np.inf) <= _REMEMBERED
            repeats[at] = twin or (one_way and host in both)
            if (twin and len(both) < _MAX_HOSTS) or (host in both and not one_way):
                both[host] = 0
            elif host in both:
                both[host] += 1
                if both[host] > _REMEMBERED:
                    del both[host]
            keys.append([None if repeats[at] else flow_id, one_way])
            last_seen[keys[-1][0], one_way] = at
    else:
        if both:
            both.update(dict.fromkeys(both.keys() & hosts.to_list(), 0))
        keys = [[flow_id, True in met] for flow_id in ids[-_REMEMBERED:].to_list()]
    memory["recent"] = (recent + keys)[-_REMEMBERED:]
    return repeats


SENSOR = Sensor(
    name="suricata",
    marks=(
        "event_type",
        "src_ip|dest_ip|stats|engine|arp",
        "flow_id|flow.start|netflow.start|pcap_cnt|in_iface|pkt_src|alert|anomaly|dns|tls|http|quic|arp|stats|engine",
    ),
    numbers=names(
        "src_port dest_port flow.start flow.end flow.pkts_toserver flow.pkts_toclient flow.bytes_toserver "
        "flow.bytes_toclient netflow.start netflow.end netflow.pkts netflow.bytes timestamp "
        "icmp_type icmp_code"
    ),
    texts=names(
        "event_type flow_id src_ip dest_ip proto app_proto host tcp.tcp_flags tcp.tcp_flags_ts "
        "tcp.tcp_flags_tc"
    ) + suricata_names.TEXTS,
    lists=suricata_names.LISTS,
    names=suricata_names.READER,
    normalise=_normalise,
    shadowed=("host",),
    is_other_event=_is_other_event,
    repeats=_repeats,
    example={
        "timestamp": "2023-11-14T22:14:25.000000+0000", "flow_id": 1503318740021946, "event_type": "flow",
        "src_ip": "10.1.2.3", "src_port": 50312, "dest_ip": "192.0.2.80", "dest_port": 443, "proto": "TCP",
        "app_proto": "tls",
        "flow": {
            "pkts_toserver": 10, "pkts_toclient": 8, "bytes_toserver": 1360, "bytes_toclient": 4728,
            "start": "2023-11-14T23:13:20.250000+0100", "end": "2023-11-14T23:13:21.750000+0100", "age": 1,
            "state": "closed", "reason": "timeout", "alerted": False,
        },
        "tcp": {
            "tcp_flags": "13", "tcp_flags_ts": "13", "tcp_flags_tc": "13", "syn": True, "fin": True,
            "ack": True, "state": "closed",
        },
    },
)  # fmt: skip
