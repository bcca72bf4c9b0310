"""Made-up flows, written the way each sensor writes them. For tests, the fuzzer and the benchmark."""

import json
import random
from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

import orjson

from streamids.formats.sensors import cicflowmeter, kdd, unsw

ETHERNET = 14
NUMBERS = {"tcp": 6, "udp": 17}


class Flow(NamedTuple):
    time: float
    src_ip: str
    src_port: int
    dst_ip: str
    dst_port: int
    protocol: str
    duration: float
    src_bytes: int
    dst_bytes: int
    src_packets: int
    dst_packets: int
    serial: int

    @property
    def end(self):
        return self.time + self.duration

    @property
    def tcp(self):
        return self.protocol == "tcp"

    def frames(self):
        return self.src_bytes + ETHERNET * self.src_packets, self.dst_bytes + ETHERNET * self.dst_packets

    def payloads(self):
        header = 40 if self.tcp else 28
        return self.src_bytes - header * self.src_packets, self.dst_bytes - header * self.dst_packets


def made_up_flows(count, seed=0):
    """Completed connections, at whole seconds so that every sensor can hold their times."""
    draw = random.Random(seed)
    flows = []
    for serial in range(count):
        source = f"10.{draw.randrange(4)}.{draw.randrange(256)}.{draw.randrange(1, 255)}"
        destination = f"198.51.{draw.randrange(256)}.{draw.randrange(1, 255)}"
        if serial % 20 == 7:
            source, destination = (
                f"2001:db8::{draw.randrange(1, 999):x}",
                f"2001:db8:1::{draw.randrange(1, 99):x}",
            )
        protocol, port = draw.choice([("tcp", 443), ("tcp", 80), ("tcp", 22), ("udp", 53)])
        packets = draw.randrange(1, 200), draw.randrange(1, 400)
        sizes = (count * draw.randrange(60, 1400) for count in packets)
        start, length = 1704357000.0 + serial // 3, float(draw.randrange(60))
        endpoints = source, draw.randrange(1024, 65536), destination, port
        flows.append(Flow(start, *endpoints, protocol, length, *sizes, *packets, serial))
    return flows


def stamp(seconds, form="%Y-%m-%dT%H:%M:%S.%fZ", zone=UTC):
    return datetime.fromtimestamp(seconds, zone).strftime(form)


def zeek(flow):
    return {
        "ts": flow.time, "uid": f"C{flow.serial:017x}", "id.orig_h": flow.src_ip, "id.orig_p": flow.src_port,
        "id.resp_h": flow.dst_ip, "id.resp_p": flow.dst_port, "proto": flow.protocol,
        "service": {443: "ssl", 80: "http", 53: "dns"}.get(flow.dst_port), "duration": flow.duration,
        "orig_bytes": flow.payloads()[0], "resp_bytes": flow.payloads()[1], "conn_state": "SF",
        "local_orig": True, "local_resp": False, "missed_bytes": 0,
        "history": "ShADadFf" if flow.tcp else "Dd",
        "orig_pkts": flow.src_packets, "orig_ip_bytes": flow.src_bytes, "resp_pkts": flow.dst_packets,
        "resp_ip_bytes": flow.dst_bytes, "tunnel_parents": None,
    }  # fmt: skip


def zeek_json(flow):
    return {name: value for name, value in zeek(flow).items() if value is not None}


def suricata(flow, kind="flow"):
    start, end = (
        stamp(time, "%Y-%m-%dT%H:%M:%S.%f%z", timezone(timedelta(hours=2))) for time in (flow.time, flow.end)
    )
    counts = {"pkts": flow.src_packets, "bytes": flow.frames()[0]} if kind == "netflow" else {
        "pkts_toserver": flow.src_packets, "pkts_toclient": flow.dst_packets,
        "bytes_toserver": flow.frames()[0], "bytes_toclient": flow.frames()[1],
    }  # fmt: skip
    sides = ("", "_ts", "_tc") if kind == "flow" else ("",)
    flags = {f"tcp_flags{side}": "13" for side in sides} | {"syn": True, "fin": True, "ack": True}
    return {
        "timestamp": end, "flow_id": 10**15 + flow.serial, "in_iface": "eth0", "event_type": kind,
        "src_ip": flow.src_ip, "src_port": flow.src_port, "dest_ip": flow.dst_ip, "dest_port": flow.dst_port,
        "proto": flow.protocol.upper(),
        kind: counts | {"start": start, "end": end, "age": int(flow.duration)},
    } | ({"tcp": flags} if flow.tcp else {})  # fmt: skip


def goflow2(flow):
    return {
        "type": "IPFIX", "time_received_ns": int(flow.end) * 10**9, "sequence_num": flow.serial,
        "sampling_rate": 0, "sampler_address": "10.0.0.1", "time_flow_start_ns": int(flow.time) * 10**9,
        "time_flow_end_ns": int(flow.end) * 10**9, "bytes": flow.src_bytes, "packets": flow.src_packets,
        "src_addr": flow.src_ip, "dst_addr": flow.dst_ip, "etype": "IPv6" if ":" in flow.src_ip else "IPv4",
        "proto": flow.protocol.upper(), "src_port": flow.src_port, "dst_port": flow.dst_port, "in_if": 1,
        "out_if": 2, "tcp_flags": 19 * flow.tcp, "src_as": 0, "dst_as": 0, "next_hop": "", "as_path": [],
    }  # fmt: skip


def goflow1(flow):
    return {
        "Type": "NETFLOW_V9", "TimeReceived": int(flow.end), "SequenceNum": flow.serial, "SamplingRate": 1,
        "TimeFlowStart": int(flow.time), "TimeFlowEnd": int(flow.end), "Bytes": flow.src_bytes,
        "Packets": flow.src_packets, "SrcAddr": flow.src_ip, "DstAddr": flow.dst_ip, "Etype": 2048,
        "Proto": NUMBERS[flow.protocol], "SrcPort": flow.src_port, "DstPort": flow.dst_port,
        "TCPFlags": 19 * flow.tcp,
    }  # fmt: skip


def aws(flow):
    return {
        "version": 2, "account-id": "000011112222", "interface-id": "eni-0a1b2c3d4e5f60718",
        "srcaddr": flow.src_ip, "dstaddr": flow.dst_ip, "srcport": flow.src_port, "dstport": flow.dst_port,
        "protocol": NUMBERS[flow.protocol], "packets": flow.src_packets, "bytes": flow.src_bytes,
        "start": int(flow.time), "end": int(flow.end), "action": "ACCEPT", "log-status": "OK",
    }  # fmt: skip


def gcp(flow):
    connection = {
        "src_ip": flow.src_ip, "src_port": flow.src_port, "dest_ip": flow.dst_ip, "dest_port": flow.dst_port,
        "protocol": NUMBERS[flow.protocol],
    }  # fmt: skip
    payload = {
        "connection": connection, "reporter": "SRC", "bytes_sent": str(flow.payloads()[0]),
        "packets_sent": str(flow.src_packets), "start_time": stamp(flow.time), "end_time": stamp(flow.end),
    }  # fmt: skip
    return {"insertId": f"{flow.serial:014x}", "jsonPayload": payload, "timestamp": stamp(flow.end + 5)}


def nfdump_json(flow):
    family = 6 if ":" in flow.src_ip else 4
    return {
        "type": "FLOW", "sampled": 0, "export_sysid": 1, "first": stamp(flow.time)[:-4],
        "last": stamp(flow.end)[:-4], "received": stamp(flow.end)[:-4], "in_packets": flow.src_packets,
        "in_bytes": flow.src_bytes, "proto": NUMBERS[flow.protocol], "src_port": flow.src_port,
        "dst_port": flow.dst_port, "tcp_flags": "...A..SF" if flow.tcp else "........", "src_tos": 0,
        f"src{family}_addr": flow.src_ip, f"dst{family}_addr": flow.dst_ip, "label": "<none>",
    }  # fmt: skip


def nfdump_csv(flow):
    return {
        "firstSeen": stamp(flow.time, "%Y-%m-%d %H:%M:%S.000"), "duration": f"{flow.duration:.3f}",
        "proto": NUMBERS[flow.protocol], "srcAddr": flow.src_ip, "srcPort": flow.src_port,
        "dstAddr": flow.dst_ip, "dstPort": flow.dst_port, "packets": flow.src_packets,
        "bytes": flow.src_bytes,
        "flows": 1,
    }  # fmt: skip


def argus(flow):
    return {
        "StartTime": stamp(flow.time, "%Y/%m/%d %H:%M:%S.%f"), "Dur": f"{flow.duration:.6f}",
        "Proto": flow.protocol, "SrcAddr": flow.src_ip, "Sport": flow.src_port, "Dir": "  <->",
        "DstAddr": flow.dst_ip, "Dport": flow.dst_port, "State": "FSA_FSA" if flow.tcp else "CON", "sTos": 0,
        "dTos": 0, "TotPkts": flow.src_packets + flow.dst_packets, "TotBytes": sum(flow.frames()),
        "SrcBytes": flow.frames()[0], "SrcPkts": flow.src_packets, "Label": "",
    }  # fmt: skip


def packetbeat(flow, final=True):
    sent, received = flow.frames()
    return {
        "@timestamp": stamp(flow.end + 30), "type": "flow",
        "flow": {"id": f"EQQA{flow.serial:020}", "final": final},
        "event": {
            "dataset": "flow", "action": "network_flow", "type": ["connection"], "start": stamp(flow.time),
            "end": stamp(flow.end), "duration": int(flow.duration) * 10**9,
        },
        "source": {"ip": flow.src_ip, "port": flow.src_port, "bytes": sent, "packets": flow.src_packets},
        "destination": {
            "ip": flow.dst_ip, "port": flow.dst_port, "bytes": received, "packets": flow.dst_packets,
        },
        "network": {"transport": flow.protocol, "bytes": sent + received}, "agent": {"type": "packetbeat"},
    }  # fmt: skip


def cic_features(flow):
    return dict.fromkeys(cicflowmeter.LAYOUT.numeric, round(flow.src_bytes / 7, 4)) | {
        "dst_port": flow.dst_port, "protocol": NUMBERS[flow.protocol],
        "flow_duration": int(flow.duration * 1e6),
        "total_fwd_packets": flow.src_packets, "total_bwd_packets": flow.dst_packets, "Label": "BENIGN",
        "total_length_of_fwd_packets": flow.payloads()[0], "total_length_of_bwd_packets": flow.payloads()[1],
    }  # fmt: skip


def cic(flow):
    time = stamp(flow.time, "%d/%m/%Y %I:%M:%S %p")
    return {
        "Src IP": flow.src_ip,
        "Src Port": flow.src_port,
        "Dst IP": flow.dst_ip,
        "Timestamp": time,
    } | cic_features(flow)


def unsw_raw(flow):
    return dict(unsw.RAW.example) | {
        "srcip": flow.src_ip, "sport": flow.src_port, "dstip": flow.dst_ip, "dsport": flow.dst_port,
        "proto": flow.protocol, "dur": flow.duration, "sbytes": flow.src_bytes, "dbytes": flow.dst_bytes,
        "spkts": flow.src_packets, "dpkts": flow.dst_packets, "stime": int(flow.time), "ltime": int(flow.end),
        "sload": round(flow.src_bytes / 7, 4), "dload": round(flow.dst_bytes / 7, 4), "service": "-",
    }  # fmt: skip


def unsw_features(flow):
    rates = dict.fromkeys(("rate", "sload", "dload", "sjit", "djit"), round(flow.src_bytes / 7, 6))
    return {"id": flow.serial, **unsw.FEATURES.example, **rates, "attack_cat": "Normal", "label": 0}


def kdd_row(flow):
    rates = {name: flow.serial % 100 / 100 for name in kdd.FIELDS if name.endswith("rate")}
    label = "smurf." if flow.serial % 2 else "normal."
    return {**kdd.SENSOR.example, **rates, "src_bytes": flow.src_bytes, "label": label}


def own_table(flow):
    return {
        "timestamp": stamp(flow.time), "client": flow.src_ip, "port": flow.dst_port, "kind": flow.protocol,
        "sent": flow.src_bytes, "ratio": round(flow.dst_bytes / flow.src_bytes, 6), "label": "benign",
    }  # fmt: skip


def normalised(flow):
    return {name: value for name, value in flow._asdict().items() if name != "serial"}


def in_filebeat(record):
    origin = {"offset": 1204, "file": {"path": "/var/log/sensor.log"}}
    return {"@timestamp": "2024-01-04T09:00:00.000Z", "log": origin, "message": orjson.dumps(record).decode()}


def cloudwatch(lines, kind="DATA_MESSAGE"):
    events = [{"id": str(at), "timestamp": 1, "message": line.decode()} for at, line in enumerate(lines)]
    return orjson.dumps({"messageType": kind, "owner": "1", "logGroup": "flows", "logEvents": events})


def json_lines(records):
    return b"".join(orjson.dumps(record) + b"\n" for record in records)


def table(records, separator=",", header=True, unset=""):
    rows = [[unset if cell is None else str(cell) for cell in record.values()] for record in records]
    return "".join(separator.join(row) + "\n" for row in [list(records[0])] * header + rows).encode()


def zeek_tsv(records):
    rows = [
        {name: "FT"[cell] if type(cell) is bool else cell for name, cell in row.items()} for row in records
    ]
    opening = b"#separator \\x09\n#unset_field\t-\n#path\tconn\n#fields\t"
    return opening + table(rows, "\t", unset="-") + b"#close\t2024-01-04-10-00-00\n"


def arff(records):
    attributes = "".join(f"@attribute '{name}' real\n" for name in records[0])
    return f"% made up\n@relation flows\n{attributes}@data\n".encode() + table(records, header=False)


# Each form's record writer and file writer.
FORMS = {
    "zeek-json": (zeek_json, json_lines),
    "zeek-json-iso": (
        lambda flow: {"_path": "conn"} | zeek_json(flow) | {"ts": stamp(flow.time)},
        json_lines,
    ),
    "zeek-tagged": (lambda flow: {"conn": zeek_json(flow)}, json_lines),
    "zeek-in-filebeat": (lambda flow: in_filebeat(zeek_json(flow)), json_lines),
    "zeek-tsv": (zeek, zeek_tsv),
    "suricata-flow": (suricata, json_lines),
    "suricata-netflow": (lambda flow: suricata(flow, "netflow"), json_lines),
    "goflow2-v1": (goflow1, json_lines),
    "goflow2-v2": (goflow2, json_lines),
    "aws-vpc": (aws, lambda records: table(records, " ", header=False)),
    "gcp-vpc": (gcp, json_lines),
    "nfdump-json": (nfdump_json, lambda records: json.dumps(records, indent="\t").encode()),
    "nfdump-csv": (nfdump_csv, table),
    "argus": (argus, table),
    "packetbeat": (packetbeat, json_lines),
    "cicflowmeter": (cic, table),
    "cicflowmeter-features": (cic_features, table),
    "unsw-raw": (unsw_raw, lambda records: table(records, header=False)),
    "unsw": (unsw_features, table),
    "kdd-csv": (kdd_row, lambda records: table(records, header=False)),
    "kdd-arff": (kdd_row, arff),
    "kdd-json": (kdd_row, json_lines),
    "flow": (normalised, json_lines),
    "table-csv": (own_table, table),
    "table-json": (own_table, json_lines),
}


def written(form, flows):
    record, file = FORMS[form]
    return file([record(flow) for flow in flows])
