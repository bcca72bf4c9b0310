"""Zeek's conn log."""

from collections.abc import Set
from functools import lru_cache

import numpy as np

from streamids.formats.cells import Cells, Columns, first_known
from streamids.formats.network import ACK, FIN, RST, SYN
from streamids.formats.sensor import Headerless, Sensor, fold, names
from streamids.formats.states import STATES

_DEFAULT_FIELDS = names(
    "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes conn_state "
    "local_orig local_resp missed_bytes history orig_pkts orig_ip_bytes resp_pkts resp_ip_bytes "
    "tunnel_parents"
)
_CONN_KEYS = {fold(name) for name in (*_DEFAULT_FIELDS, "id", "ip_proto", "label")}
# One telling field of each standard log, or of each family of them.
_OTHER_KEYS = {
    fold(name)
    for name in names(
        "id.orig_h _write_ts fuid uids ts_delta mem pkts_proc certificate.serial fingerprint note "
        "software_type port_num host_ip filter hashAlgorithm compile_ts is_exe analyzer_name metric_type "
        "notice"
    )
}
_HISTORY_FLAGS = {"s": SYN, "h": SYN | ACK, "a": ACK, "f": FIN, "r": RST, "i": FIN | RST, "q": SYN}


def _is_other_log(keys: Set[str]) -> bool:
    folded = set(map(fold, keys))
    if folded <= _CONN_KEYS:
        return False
    # A shipper's envelope may name the log too, beside the line that it carries.
    if not keys.isdisjoint(("_path", "@path", "@stream")) and keys.isdisjoint(("message", "log")):
        return True
    reporter, known_hosts = {"level", "location"} <= keys, folded == {"ts", "host"}
    return "ts" in keys and (reporter or known_hosts or not _OTHER_KEYS.isdisjoint(keys))


@lru_cache(maxsize=4096)
def history_flags(history: str) -> int:
    flags = 0
    for letter in history.lower():
        flags |= _HISTORY_FLAGS.get(letter, 0)
    return flags


def state_name(text: str) -> str:
    if text.upper() not in STATES:
        raise ValueError("is not a connection state")
    return text.upper()


def normalise(cells: Cells) -> Columns:
    time, source, destination = cells.time("ts"), cells.address("id.orig_h"), cells.address("id.resp_h")
    source_port, destination_port = cells.port("id.orig_p"), cells.port("id.resp_p")
    protocol = cells.protocol("proto")
    protocol = protocol.unless(
        protocol.among("unknown_transport", None), cells.protocol("ip_proto").otherwise(protocol)
    )
    cells.require({"ts": time, "id.orig_h": source, "id.resp_h": destination})
    cells.require({"id.orig_p": source_port, "id.resp_p": destination_port, "proto": protocol})
    return {
        "sensor_id": cells.identifier("uid"),
        "time": time,
        "src_ip": source,
        "src_port": source_port,
        "dst_ip": destination,
        "dst_port": destination_port,
        "protocol": protocol,
        "duration": cells.number("duration"),
        "src_bytes": first_known(cells.count("orig_ip_bytes"), cells.count("orig_bytes")),
        "dst_bytes": first_known(cells.count("resp_ip_bytes"), cells.count("resp_bytes")),
        "src_packets": cells.count("orig_pkts"),
        "dst_packets": cells.count("resp_pkts"),
        "service": cells.text("service", str.lower),
        "state": cells.text("conn_state", state_name),
        "tcp_flags": np.where(protocol.among("tcp"), cells.coded("history", history_flags), np.nan),
        "src_local": cells.truth("local_orig"),
        "dst_local": cells.truth("local_resp"),
    }


SENSOR = Sensor(
    name="zeek",
    marks=("conn_state|orig_pkts|orig_ip_bytes|orig_bytes", "uid|id.orig_h|id.resp_h"),
    numbers=names(
        "ts id.orig_p id.resp_p duration orig_bytes resp_bytes orig_pkts resp_pkts orig_ip_bytes "
        "resp_ip_bytes"
    ),
    texts=names("uid id.orig_h id.resp_h proto ip_proto service conn_state history local_orig local_resp"),
    aliases={"detailed_label": "attack_class"},
    normalise=normalise,
    headerless=tuple(
        Headerless(fields, r"\d+\.\d+,C\w+,[\da-f.:]+,\d+,[\da-f.:]+,\d+,(tcp|udp|icmp|unknown_transport),")
        for fields in (_DEFAULT_FIELDS, (*_DEFAULT_FIELDS, "ip_proto"))
    ),
    shadowed=("service",),
    has_interim_logs=True,
    is_other_event=_is_other_log,
    example={
        "ts": 1700000000.25, "uid": "CkT4xq2mB9aLw7Rz1e", "id.orig_h": "10.1.2.3", "id.orig_p": 50312,
        "id.resp_h": "192.0.2.80", "id.resp_p": 443, "proto": "tcp", "service": "ssl", "duration": 1.5,
        "orig_bytes": 700, "resp_bytes": 4200, "conn_state": "SF", "local_orig": True, "local_resp": False,
        "missed_bytes": 0, "history": "ShADadFf", "orig_pkts": 10, "orig_ip_bytes": 1220, "resp_pkts": 8,
        "resp_ip_bytes": 4616,
    },
)  # fmt: skip
