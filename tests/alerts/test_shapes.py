from datetime import datetime
from ipaddress import ip_address

import communityid
import jsonschema
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from streamids.alerts.community import community_id
from streamids.alerts.ocsf import OCSF_VERSION
from streamids.alerts.shapes import alert_id, native
from streamids.errors import StreamidsError
from streamids.formats.network import protocol_name
from tests.alerts.traffic import HOST, REMOTE, Deployment, finding, flow, inbound, listing, scan

# Each field's type, from ECS's generated/csv/fields.csv.
ECS_FIELDS = {
    "date": "@timestamp event.created event.start event.end",
    "keyword": "ecs.version message event.id event.kind event.category event.type event.action event.module "
    "event.dataset event.reason event.original observer.product observer.type rule.name rule.category "
    "network.transport network.direction network.community_id network.name destination.domain "
    "related.hosts threat.framework threat.technique.id threat.technique.name",
    "long": "event.sequence event.severity source.bytes destination.bytes destination.port",
    "float": "event.risk_score",
    "ip": "source.ip destination.ip related.ip",
}
ECS_ARRAYS = {
    "event.category",
    "event.type",
    "related.ip",
    "related.hosts",
    "threat.technique.id",
    "threat.technique.name",
}
ECS_CHECKS = {
    "date": lambda value: datetime.fromisoformat(value).tzinfo,
    "keyword": lambda value: isinstance(value, str),
    "long": lambda value: type(value) is int and abs(value) < 2**63,
    "float": lambda value: type(value) is float,
    "ip": ip_address,
}


def published(shape):
    run = Deployment(alert_format=shape)
    run.feed([flow(likely_class="c2")]).feed(scan(), 10).feed(inbound(400, 0.01))
    run.tell(finding(host="10.0.0.7", peer="evil.example", site="paris", names=listing("c2.evil.example")))
    run.feed([flow(src_ip="a name", dst_ip="2001:db8::1", protocol="icmp", direction=None)])
    run.feed([flow(src_ip=None, dst_ip=None, protocol=None) | {"time": None}], layout="other").final()
    return orjson.loads(orjson.dumps(run.messages))


def leaves(fields, prefix=""):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def test_ecs_events_have_the_required_fields_and_only_fields_of_the_right_type():
    types = {name: kind for kind, names in ECS_FIELDS.items() for name in names.split()}
    events = [dict(leaves(event)) for event in published("ecs")]
    for event in events:
        assert {"@timestamp", "ecs.version"} <= event.keys()
        assert (event["event.kind"], event["event.type"]) == ("alert", ["info"])
        for name, value in event.items():
            if not name.startswith("streamids."):
                assert isinstance(value, list) == (name in ECS_ARRAYS), name
                assert all(map(ECS_CHECKS[types[name]], value if name in ECS_ARRAYS else [value])), name
    first = events[0]
    assert (first["source.ip"], first["destination.ip"], first["destination.port"]) == (HOST, REMOTE, 443)
    assert first["event.start"] == "2023-11-15T12:00:00.000Z"


def test_ocsf_findings_pass_the_schema_of_their_class():
    framework = OcsfJsonSchemaEmbedded(get_ocsf_schema(version=OCSF_VERSION))
    validator = jsonschema.Draft202012Validator(framework.get_class_schema("detection_finding", profiles=[]))
    findings = published("ocsf")
    for event in findings:
        validator.validate(event)
    assert {finding["type_uid"] for finding in findings} == {200401, 200402, 200403}
    assert not validator.is_valid(findings[0] | {"time": "noon"})


def test_an_ocsf_observable_s_name_is_the_path_of_an_attribute_that_holds_its_value():
    checked = set()
    for event in published("ocsf"):
        for observable in event.get("observables", ()):
            array, end, attribute = observable["name"].split(".")
            assert observable["value"] in [each.get(end, {}).get(attribute) for each in event[array]]
            checked.add(observable["value"])
    assert {HOST, REMOTE, "10.0.0.7", "c2.evil.example"} <= checked


@pytest.mark.parametrize("shape", ["native", "ecs", "ocsf"])
def test_the_native_alert_is_recovered_from_every_shape(shape):
    alerts, messages = published("native"), published(shape)
    assert [native(message) for message in messages] == alerts
    assert [alert_id(message) for message in messages] == [alert["id"] for alert in alerts]


@pytest.mark.parametrize("message", [None, 3, [], {}, {"ecs": {}}, {"class_uid": 1, "raw_data": "{"}])
def test_another_producer_s_message_is_named_as_no_alert(message):
    with pytest.raises(StreamidsError, match="not a streamids alert"):
        native(message)


# The hashes are from the baseline that the Community ID specification publishes.
@pytest.mark.parametrize(
    ("endpoints", "expected"),
    [
        (("tcp", "128.232.110.120", "66.35.250.204", 34855, 80), "1:LQU9qZlK+B5F3KDmev6m5PMibrg="),
        (("tcp", "66.35.250.204", "128.232.110.120", 80, 34855), "1:LQU9qZlK+B5F3KDmev6m5PMibrg="),
        (("udp", "192.168.1.52", "8.8.8.8", 54585, 53), "1:d/FP5EW3wiY1vCndhwleRRKHowQ="),
        (("sctp", "192.168.170.8", "192.168.170.56", 7, 7), "1:MP2EtRCAUIZvTw6MxJHLV7N7JDs="),
        (("icmp", "192.168.0.89", "192.168.0.1", 8, 0), "1:X0snYXpgwiv9TZtqg64sgzUn6Dk="),
        (("icmp", "10.0.0.1", "10.0.0.2", 11, 0), "1:YHxtAirCG//0OzkcVAukqKQN9xM="),
        (("icmp", "fe80::200:86ff:fe05:80da", "ff02::2", 133, 134), "1:hO+sN4H+MG5MY/8hIrXPqc4ZQz0="),
        (("rsvp", "10.1.12.1", "10.1.12.2", 0, 0), "1:KHlLkgoJW7ifUTyTSgyVfkFHzKw="),
        (("tcp", "10.0.0.1", "10.0.0.2", None, 80), None),
        (("tcp", "a name", "10.0.0.2", 1, 80), None),
        (("tcp", "host", "name", 1, 80), None),
        (("tcp", None, "10.0.0.2", 1, 80), None),
        ((None, "10.0.0.1", "10.0.0.2", 1, 80), None),
    ],
)
def test_community_id(endpoints, expected):
    names = ("protocol", "src_ip", "dst_ip", "src_port", "dst_port")
    assert community_id(dict(zip(names, endpoints, strict=True))) == expected


@given(
    st.sampled_from([1, 6, 17, 47, 132]),
    st.sampled_from([4, 6]).flatmap(lambda version: st.tuples(*[st.ip_addresses(v=version).map(str)] * 2)),
    st.tuples(*[st.integers(0, 20) | st.integers(128, 146) | st.integers(0, 65535)] * 2),
    st.booleans(),
)
def test_community_id_is_that_of_the_reference_library(number, addresses, ports, to_itself):
    addresses = (addresses[0], addresses[0]) if to_itself else addresses
    flow = dict(zip(("src_ip", "dst_ip", "src_port", "dst_port"), (*addresses, *ports), strict=True))
    flow["protocol"] = protocol_name(str(number))
    number = 58 if number == 1 and ":" in addresses[0] else number
    endpoints = communityid.FlowTuple(number, *addresses, *(() if number == 47 else ports))
    assert community_id(flow) == communityid.CommunityID().calc(endpoints)
