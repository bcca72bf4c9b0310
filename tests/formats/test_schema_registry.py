"""Avro and Protobuf messages whose schemas are in a registry."""

import base64
import json
import os
import random
import uuid
from datetime import UTC, datetime

import orjson
import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2

from streamids.errors import StreamidsError
from streamids.formats.codecs import schema_registry as registries
from streamids.formats.codecs.errors import RegistryDownError
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings
from tests.formats import encoders, fuzz, writers
from tests.formats.reading import parse
from tests.formats.schema_registry import as_protobuf, in_avro, in_protobuf, stand_in

FLOWS = writers.made_up_flows(30)
ZEEK = list(map(encoders.zeek, FLOWS))
ENCODINGS = {"avro": in_avro, "protobuf": lambda url, records: in_protobuf(url, as_protobuf(records))}
each_encoding = pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)


@pytest.fixture
def registry():
    registries.shared.cache_clear()  # a port may be used again
    with stand_in() as server:
        yield server


@pytest.fixture
def url(registry):
    return os.environ.get("STREAMIDS_TEST_REGISTRY", registry.url)


@each_encoding
def test_a_sensors_records_read_as_its_json(url, encode):
    result = parse([*encode(url, ZEEK), ZEEK[0]], schema_registry=url, batch=7)
    assert result == parse([*ZEEK, ZEEK[0]])
    assert len(result.rows) == 31


@each_encoding
def test_a_users_table_reads_as_its_json(url, encode):
    rows = [writers.own_table(flow) | {"retries": flow.serial % 2} for flow in FLOWS]
    result = parse(encode(url, rows), schema_registry=url, format="table")
    assert result == parse(rows, format="table")
    assert result.column("retries")[:2] == [0, 1]


def test_addresses_may_be_bytes(url):
    messages = in_protobuf(url, list(map(encoders.goflow2_message, FLOWS)))
    assert parse(messages, schema_registry=url) == parse(map(writers.goflow2, FLOWS))


def test_avro_with_a_referenced_type_and_a_logical_time(url):
    ends = [
        {"name": f"{side}_{part}", "type": kind}
        for side in ("orig", "resp")
        for part, kind in [("h", "string"), ("p", "int")]
    ]
    subject = uuid.uuid4().hex
    with SchemaRegistryClient({"url": url}) as client:
        client.register_schema(
            subject, Schema(json.dumps({"type": "record", "name": "Ends", "fields": ends}))
        )
    kinds = {
        "ts": {"type": "long", "logicalType": "timestamp-micros"},
        "id": "Ends",
        "proto": "string",
        "orig_pkts": "int",
    }
    schema = {"type": "record", "name": "Conn", "fields": [{"name": n, "type": t} for n, t in kinds.items()]}
    record = {
        "id": {"orig_h": "10.0.0.1", "orig_p": 1, "resp_h": "10.0.0.2", "resp_p": 2},
        "proto": "udp",
        "orig_pkts": 3,
    }
    start = datetime.fromtimestamp(1700000000.25, UTC)
    messages = in_avro(url, [record | {"ts": start}], schema, [SchemaReference("Ends", subject, 1)])
    assert parse(messages, schema_registry=url).rows == [*parse([record | {"ts": 1700000000.25}]).rows]


def test_protobuf_with_a_timestamp_and_an_enumeration(url):
    file = descriptor_pb2.FileDescriptorProto(name="timed.proto", syntax="proto3")
    file.dependency.append("google/protobuf/timestamp.proto")
    transports = file.enum_type.add(name="Transport").value
    transports.add(name="TCP", number=0), transports.add(name="UDP", number=1)
    fields, field = file.message_type.add(name="Flow").field, encoders.Field
    fields.add(name="time", number=1, type=field.TYPE_MESSAGE, type_name=".google.protobuf.Timestamp")
    fields.add(name="protocol", number=2, type=field.TYPE_ENUM, type_name=".Transport")
    for number, name in enumerate(("src_ip", "dst_ip", "src_bytes"), 3):
        fields.add(name=name, number=number, type=field.TYPE_STRING)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(timestamp_pb2.DESCRIPTOR.serialized_pb)
    made = message_factory.GetMessageClass(
        pool.AddSerializedFile(file.SerializeToString()).message_types_by_name["Flow"]
    )
    message = made(time={"seconds": 1700000000, "nanos": 250_000_000}, src_ip="10.0.0.1", dst_ip="10.0.0.2")
    (row,) = parse(in_protobuf(url, [message]), schema_registry=url).rows
    assert (row["time"], row["protocol"]) == (1700000000.25, "tcp")


def test_avro_that_begins_like_json(url):
    record = {"offset": -62, **ZEEK[0]}
    schema = encoders.avro_schema([record])
    schema["fields"][0]["type"] = "long"
    (message,) = in_avro(url, [record], schema)
    assert message[5:6] == b"{"
    assert parse([message], schema_registry=url).rows == parse(ZEEK[:1]).rows


def test_json_under_a_json_schema(url):
    with SchemaRegistryClient({"url": url}) as client:
        number = client.register_schema(uuid.uuid4().hex, Schema('{"type": "object"}', "JSON"))
    message = b"\0" + number.to_bytes(4) + orjson.dumps(ZEEK[0])
    assert parse([message], schema_registry=url).rows == parse(ZEEK[:1]).rows


@each_encoding
def test_bad_bytes_cost_that_message_alone(url, encode):
    good, draw = encode(url, ZEEK[:1])[0], random.Random(1)
    fuzz.check_neighbours(good, [fuzz.damaged(good, draw) for _ in range(150)], schema_registry=url)


def test_an_unknown_schema_is_rejected_and_asked_for_once(registry):
    result = parse([b"\0\0\0\0\x63\x02"] * 50, schema_registry=registry.url)
    assert {cause for _, cause in result.rejects} == {"schema 99: the Schema Registry does not have it"}
    assert (len(result.rejects), registry.requests) == (50, 1)


def test_without_a_registry_the_reject_names_the_setting(registry):
    assert "--schema-registry" in parse(in_avro(registry.url, ZEEK[:1])).rejects[0][1]


@pytest.mark.parametrize("status", [500, 503, 429, 403, 404])
def test_a_registry_that_is_down_rejects_nothing(registry, status):
    messages = in_avro(registry.url, ZEEK)
    parser = MessageParser(FormatSettings(schema_registry=registry.url))
    registry.failure = status
    with pytest.raises(RegistryDownError, match=f"HTTP {status}") as raised:
        parser.parse(messages)
    with pytest.raises(RegistryDownError):
        raised.value.retry()
    registry.failure = None
    raised.value.retry()
    registry.failure = status
    assert parse(messages, parser=parser) == parse(ZEEK)


def test_a_password_is_sent_and_never_shown(registry):
    messages = in_avro(registry.url, ZEEK[:1])
    registry.authorization = "Basic " + base64.b64encode(b"ann:right").decode()
    login = {"basic.auth.user.info": "ann:right"}
    assert parse(messages, schema_registry=registry.url, schema_registry_property=login).rows
    with pytest.raises(RegistryDownError, match="HTTP 401") as raised:
        parse(messages, schema_registry=registry.url.replace("//", "//ann:wrong@"))
    assert "wrong" not in str(raised.value)


def test_an_unknown_property_is_an_error_at_the_start(registry):
    with pytest.raises(StreamidsError, match="colour"):
        parse([], schema_registry=registry.url, schema_registry_property={"colour": "red"})
