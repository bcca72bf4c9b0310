"""UNSW-NB15: the raw 49-column files, which are flows, and the 45-column part, which has no addresses."""

from streamids.formats.cells import Cells, Columns
from streamids.formats.labels import by_name
from streamids.formats.records import Layout
from streamids.formats.sensor import Headerless, Sensor, names
from streamids.formats.sensors import argus
from streamids.formats.states import connection_state

_RAW_FIELDS = names(
    "srcip sport dstip dsport proto state dur sbytes dbytes sttl dttl sloss dloss service sload dload spkts "
    "dpkts swin dwin stcpb dtcpb smeansz dmeansz trans_depth res_bdy_len sjit djit stime ltime sintpkt "
    "dintpkt tcprtt synack ackdat is_sm_ips_ports ct_state_ttl ct_flw_http_mthd is_ftp_login ct_ftp_cmd "
    "ct_srv_src ct_srv_dst ct_dst_ltm ct_src_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm "
    "attack_cat label"
)
_NUMERIC = names(
    "dur spkts dpkts sbytes dbytes rate sttl dttl sload dload sloss dloss sinpkt dinpkt sjit djit swin "
    "stcpb dtcpb dwin tcprtt synack ackdat smean dmean trans_depth response_body_len ct_srv_src "
    "ct_state_ttl ct_dst_ltm ct_src_dport_ltm ct_dst_sport_ltm ct_dst_src_ltm is_ftp_login ct_ftp_cmd "
    "ct_flw_http_mthd ct_src_ltm ct_srv_dst is_sm_ips_ports"
)
# `state` is Argus's here, so it must not take the name of the flow's.
LAYOUT = Layout("unsw", _NUMERIC, (("proto", 16), ("service", 16), ("argus_state", 12)))
_TCP_STATES = {"FIN": "SF", "CLO": "SF", "CON": "S1", "ACC": "S1", "REQ": "S0", "RST": "RSTO"}


def _normalise_raw(cells: Cells) -> Columns:
    time, source, destination = cells.time("stime"), cells.address("srcip"), cells.address("dstip")
    cells.require({"stime": time, "srcip": source, "dstip": destination})
    protocol, replies = cells.protocol("proto"), cells.count("dpkts")
    tcp_state = cells.text("state", lambda state: _TCP_STATES.get(state.upper()))
    return {
        "time": time,
        "src_ip": source,
        "dst_ip": destination,
        **argus.ports(cells, protocol, source, "sport", "dsport"),
        "protocol": protocol,
        "duration": cells.number("dur"),
        "src_bytes": cells.count("sbytes"),
        "dst_bytes": cells.count("dbytes"),
        "src_packets": cells.count("spkts"),
        "dst_packets": replies,
        "service": cells.text("service", str.lower),
        "state": connection_state(protocol, replies, cells.unknown, cells.unknown).unless(
            protocol.among("tcp"), tcp_state
        ),
    }


def _normalise_features(cells: Cells) -> Columns:
    columns: Columns = {name: cells.number(name) for name in _NUMERIC}
    columns["proto"] = cells.text("proto", str.lower)
    cells.require(columns)
    return columns | {"service": cells.text("service"), "argus_state": cells.text("state")}


RAW = Sensor(
    name="unsw-raw",
    marks=("dsport", "sbytes", "stime|ltime"),
    numbers=names("stime dur sbytes dbytes spkts dpkts sport dsport"),
    texts=names("srcip dstip proto state service"),
    aliases={"attack_cat": "attack_class"},
    normalise=_normalise_raw,
    label=by_name,
    headerless=(Headerless(_RAW_FIELDS, r"[\d.]{7,15},[^,]*,[\d.]{7,15},"),),
    example=dict.fromkeys(_RAW_FIELDS, 0)
    | {"srcip": "10.1.2.3", "sport": 50312, "dstip": "192.0.2.80", "dsport": 443, "proto": "tcp"}
    | {"state": "FIN", "service": "ssl", "dur": 1.5, "stime": 1700000000, "attack_cat": ""}
    | {"sbytes": 1220, "dbytes": 4616, "spkts": 10, "dpkts": 8},
)

FEATURES = Sensor(
    name="unsw",
    marks=("sbytes|dbytes", "ct_state_ttl|ct_srv_src", "smean|sinpkt"),
    numbers=_NUMERIC,
    texts=names("proto service state"),
    aliases={"attack_cat": "attack_class", "argus_state": "state"},
    normalise=_normalise_features,
    layout=LAYOUT,
    label=by_name,
    example=dict.fromkeys(_NUMERIC, 1) | {"dur": 1.5, "proto": "tcp", "service": "http", "state": "FIN"},
)
