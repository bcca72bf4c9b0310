"""Made-up flows in the encodings that are not lines of text, each written by a library of its own."""

import io
import json
import socket
import ssl
from functools import cache, partial

import dpkt
import fastavro
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, proto

from tests.formats import writers

Field = descriptor_pb2.FieldDescriptorProto
AVRO_TYPES = {bool: "boolean", int: "long", float: "double", str: "string", bytes: "bytes"}
PROTOBUF_TYPES = {
    bool: Field.TYPE_BOOL, int: Field.TYPE_UINT64, float: Field.TYPE_DOUBLE, str: Field.TYPE_STRING,
    bytes: Field.TYPE_BYTES,
}  # fmt: skip
GOFLOW_NUMBERS = {
    "type": 1, "time_received": 2, "sampling_rate": 3, "sequence_num": 4, "time_flow_end": 5, "src_addr": 6,
    "dst_addr": 7, "bytes": 9, "packets": 10, "sampler_address": 11, "in_if": 18, "out_if": 19, "proto": 20,
    "src_port": 21, "dst_port": 22, "tcp_flags": 26, "etype": 30, "icmp_type": 31, "icmp_code": 32,
    "time_flow_start": 38, "time_received_ns": 110, "time_flow_start_ns": 111, "time_flow_end_ns": 112,
    "custom_ratio": 1000, "custom_name": 5000,
}  # fmt: skip


def packed(address):
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def message_class(kinds, numbers=None):
    """A Protobuf type with fields of these Python types."""
    file = descriptor_pb2.FileDescriptorProto(name="flow.proto", package="made.up", syntax="proto3")
    file.message_type.add(name="Unused")
    fields = file.message_type.add(name="Flow").field
    for place, (name, kind) in enumerate(kinds.items(), 1):
        number = numbers[name] if numbers else place
        fields.add(name=name, number=number, type=PROTOBUF_TYPES[kind], label=Field.LABEL_OPTIONAL)
    added = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name["Flow"])


@cache
def goflow_class():
    kinds = {name: bytes if "addr" in name else int for name in GOFLOW_NUMBERS}
    return message_class(kinds | {"custom_ratio": float, "custom_name": str}, GOFLOW_NUMBERS)


def goflow2_message(flow, **changes):
    record = {name: value for name, value in writers.goflow2(flow).items() if name in GOFLOW_NUMBERS}
    record |= {name: packed(value) for name, value in record.items() if "addr" in name}
    record |= {
        "type": 4,
        "proto": writers.NUMBERS[flow.protocol],
        "etype": 0x86DD if ":" in flow.src_ip else 0x800,
    }
    return goflow_class()(**record | changes)


def goflow2(flow, prefixed=True, **changes):
    message = goflow2_message(flow, **changes)
    proto.serialize_length_prefixed(message, stream := io.BytesIO())
    return stream.getvalue() if prefixed else message.SerializeToString()


def goflow2_file(flows, prefixed=True, separator=b""):
    return b"".join(goflow2(flow, prefixed) + separator for flow in flows)


def zeek(flow):
    """Avro and Protobuf allow no dots in names."""
    return {name.replace(".", "_"): value for name, value in writers.zeek(flow).items()}


def avro_schema(records):
    kinds = {name: type(value) for record in records for name, value in record.items() if value is not None}
    fields = [{"name": name, "type": ["null", AVRO_TYPES[kind]]} for name, kind in kinds.items()]
    return {"type": "record", "name": "Flow", "fields": fields}


def avro_file(records, schema=None, **options):
    schema = schema or avro_schema(records)
    fastavro.writer(stream := io.BytesIO(), schema, records, sync_marker=b"made-up sync 16b", **options)
    return stream.getvalue()


def azure_tuples(flow):
    connection = (
        f"{flow.src_ip},{flow.dst_ip},{flow.src_port},{flow.dst_port},{writers.NUMBERS[flow.protocol]},O"
    )
    counts = f"{flow.src_packets},{flow.src_bytes},{flow.dst_packets},{flow.dst_bytes}"
    return [
        f"{flow.time * 1000:.0f},{connection},B,NX,0,0,0,0",
        f"{flow.end * 1000:.0f},{connection},E,NX,{counts}",
    ]


def azure_record(tuples):
    return {
        "time": "2024-01-04T08:31:00.1234567Z", "flowLogVersion": 4, "category": "FlowLogFlowEvent",
        "flowRecords": {"flows": [{"aclID": "0", "flowGroups": [{"rule": "any", "flowTuples": tuples}]}]},
    }  # fmt: skip


def azure_file(flows, per_record=100, indent=None):
    groups = (flows[start : start + per_record] for start in range(0, len(flows), per_record))
    records = [azure_record([text for flow in group for text in azure_tuples(flow)]) for group in groups]
    return json.dumps({"records": records}, indent=indent).encode()


def frame(source, destination, segment):
    protocol = {dpkt.tcp.TCP: 6, dpkt.udp.UDP: 17, dpkt.icmp.ICMP: 1}[type(segment)]
    ends = {"src": packed(source), "dst": packed(destination), "data": segment}
    if ":" in source:
        return bytes(
            dpkt.ethernet.Ethernet(type=0x86DD, data=dpkt.ip6.IP6(nxt=protocol, plen=len(segment), **ends))
        )
    return bytes(dpkt.ethernet.Ethernet(data=dpkt.ip.IP(p=protocol, **ends)))


def exchange(flow, request=b"ask", response=b"answer"):
    """One request and its response, as timed frames. The flow's own counts are not used."""
    ends = [(flow.src_ip, flow.src_port), (flow.dst_ip, flow.dst_port)]
    turns = [(0, 0x18, request), (1, 0x18, response)]
    if flow.tcp:
        turns = [(0, 0x02, b""), (1, 0x12, b""), (0, 0x10, b""), *turns, (0, 0x11, b""), (1, 0x11, b"")]
    sequence = [0, 0]
    for place, (side, flags, data) in enumerate(turns):
        (source, port), (destination, other_port) = ends[side], ends[1 - side]
        segment = dpkt.udp.UDP(sport=port, dport=other_port, ulen=8 + len(data), data=data)
        if flow.tcp:
            numbers = {"seq": sequence[side], "ack": sequence[1 - side], "flags": flags}
            segment = dpkt.tcp.TCP(sport=port, dport=other_port, data=data, **numbers)
        sequence[side] += len(data) + bool(flags & 3)
        yield flow.time + flow.duration * (place == len(turns) - 1), frame(source, destination, segment)


def client_hello(name):
    sent = ssl.MemoryBIO()
    connection = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), sent, server_hostname=name)
    try:
        connection.do_handshake()
    except ssl.SSLWantReadError:
        return sent.read()


def capture(frames, kind=dpkt.pcap):
    writer = kind.Writer(stream := io.BytesIO(), snaplen=65535)
    for time, content in sorted(frames, key=lambda timed: timed[0]):
        writer.writepkt(content, time)
    return stream.getvalue()


def capture_file(flows, kind=dpkt.pcap):
    return capture([timed for flow in flows for timed in exchange(flow)], kind)


# Each form's file, from flows.
FORMS = {
    "goflow2-protobuf": goflow2_file,
    "goflow2-protobuf-lines": partial(goflow2_file, separator=b"\n"),
    "goflow2-protobuf-bare": partial(goflow2_file, prefixed=False),
    "zeek-avro": lambda flows: avro_file(list(map(zeek, flows))),
    "zeek-avro-snappy": lambda flows: avro_file(list(map(zeek, flows)), codec="snappy"),
    "azure": azure_file,
    "pcap": capture_file,
    "pcapng": partial(capture_file, kind=dpkt.pcapng),
}
