"""Fields whose plain reading is wrong: other units, zeros for unknowns, events that repeat a connection."""

import socket

import communityid
import orjson
import pytest

from streamids.alerts.community import community_id
from streamids.formats.messages import MessageParser
from streamids.formats.sensors import (
    argus,
    aws_vpc,
    cicflowmeter,
    ecs,
    filebeat_modules,
    goflow,
    nfdump,
    security_onion,
    unsw,
    zeek,
)
from streamids.formats.settings import FormatSettings
from tests.formats import writers
from tests.formats.reading import parse, read_bytes

COUNTS = ("src_bytes", "dst_bytes", "src_packets", "dst_packets")
START = 1700000000.25
NEVER = "1970-01-01T00:00:00.000"
ASA = dict(nfdump.SENSOR.example) | {"type": "EVENT", "last": NEVER, "in_packets": 0, "in_bytes": 0}
FILEBEAT = {
    "@timestamp": "2023-11-14T22:20:00.000Z",
    "event": {"action": "netflow_flow"},
    "source": {"ip": "10.1.2.3", "port": 50312, "bytes": 300, "packets": 3},
    "destination": {"ip": "192.0.2.80", "port": 443},
    "network": {"transport": "tcp", "bytes": 300, "packets": 3},
}


def one(record, **changes):
    """The second copy meets a compiled decoder."""
    first, second = parse([dict(record) | changes] * 2, batch=1).values()
    assert first == second
    return first


def fields(row, *names):
    return tuple(row[name] for name in names)


def test_a_firewalls_connection_is_one_flow_with_its_closing_totals():
    events = [
        ASA | {"event": "CREATE", "t_event": "2023-11-14T22:13:20.250"},
        ASA | {"event": "UPDATE", "t_event": "2023-11-14T22:14:20.250", "in_bytes": 40, "out_bytes": 500},
        ASA | {"event": "DELETE", "t_event": "2023-11-14T22:14:35.250", "in_bytes": 70, "out_bytes": 800},
    ]
    result = parse(events)
    (row,) = result.rows
    assert fields(row, "time", "duration", *COUNTS) == (START, 75, 70, 800, None, None)
    assert (result.skipped, result.rejects) == (2, [])


def test_a_denied_connection_is_a_flow_without_counts():
    row = one(ASA, event="DENIED", first=NEVER, t_event="2023-11-14T22:13:20.250")
    assert fields(row, "time", "state", "src_bytes") == (START, "REJ", None)


def test_nfdump_does_not_pad_an_events_milliseconds():
    assert one(ASA, event="DELETE", t_event="2023-11-14T22:13:30.7")["duration"] == 9.757


@pytest.mark.parametrize("never", [NEVER, "1970-01-01T01:00:00.000", "1969-12-31T19:00:00.000"])
def test_a_flow_without_times_has_the_time_received(never):
    row = one(nfdump.SENSOR.example, first=never, last=never)
    assert fields(row, "time", "duration") == (1700000065, None)


def test_nfdump_csv_without_times():
    flow = writers.nfdump_csv(writers.made_up_flows(1)[0])
    result = read_bytes(writers.table([flow | {"firstSeen": "0000-00-00 00:00:00.000", "duration": "0.000"}]))
    assert [fields(row, "time", "duration") for row in result.rows] == [(None, None)]


def test_nfdump_csv_of_a_firewall():
    opening = "2023-11-14 22:13:20,1970-01-01 00:00:00,18446742373709552.000,10.0.0.1,10.0.0.2,4000,22,TCP"
    result = read_bytes(
        f"ts,te,td,sa,da,sp,dp,pr,ipkt,ibyt,opkt,obyt\n{opening},0,0,0,0\n{opening},0,61,0,95\n"
    )
    assert [fields(row, "duration", *COUNTS) for row in result.rows] == [(None, 61, 95, None, None)]
    assert (result.skipped, result.rejects) == (1, [])


def test_goflow2_leaves_a_firewalls_counts_unknown():
    row = one(goflow.SENSOR.example, bytes=0, packets=0, time_flow_end_ns=1700000000250000000)
    assert fields(row, "duration", *COUNTS) == (None,) * 5


def test_filebeat_reads_a_firewalls_events():
    uncounted = FILEBEAT | {"source": {"ip": "10.1.2.3", "port": 50312}, "network": {"transport": "tcp"}}
    closing = {
        "firewall_event": 2, "initiator_octets": 70, "responder_octets": 800,
        "flow_start_milliseconds": "2023-11-14T22:13:20.250Z",
        "observation_time_milliseconds": "2023-11-14T22:13:50.250Z",
    }  # fmt: skip
    result = parse([uncounted | {"netflow": event} for event in ({"firewall_event": 1}, closing)])
    assert [fields(row, "duration", *COUNTS) for row in result.rows] == [(30, 70, 800, None, None)]
    assert result.skipped == 1


@pytest.mark.parametrize("unit", ["seconds", "milliseconds", "microseconds", "nanoseconds"])
def test_filebeat_keeps_ipfix_times_under_netflow(unit):
    times = {f"flow_start_{unit}": "2023-11-14T22:13:20.250Z", f"flow_end_{unit}": "2023-11-14T22:13:24.250Z"}
    assert fields(one(FILEBEAT, netflow=times), "time", "duration") == (START, 4)


@pytest.mark.parametrize(
    "netflow",
    [
        {"exporter": {"sampling_interval": 200}},
        {"exporter": {"sampling_interval": 0x4000 + 200}},
        {"sampling_interval": 200},
        {"sampler_random_interval": 200},
        {"sampling_packet_interval": 1, "sampling_packet_space": 199},
    ],
)
def test_filebeat_does_not_apply_the_sampling_rate(netflow):
    assert fields(one(FILEBEAT, netflow=netflow), *COUNTS) == (60_000, None, 600, None)


@pytest.mark.parametrize(("written", "protocol"), [("unknown (50)", "esp"), ("unknown (253)", "253")])
def test_filebeats_unnamed_protocols(written, protocol):
    assert one(FILEBEAT, network={"transport": written})["protocol"] == protocol


def test_a_tunnel_is_read_as_its_inner_flow():
    example = ecs.SENSOR.example
    ends = {
        side: example[side] | {"ip": ["203.0.113.9", example[side]["ip"]]}
        for side in ("source", "destination")
    }
    assert one(example, **ends) == one(example)


def test_vpc_packet_addresses_are_preferred_to_the_interfaces():
    row = one(aws_vpc.SENSOR.example, **{"pkt-srcaddr": "10.1.2.99", "pkt-dstaddr": "-"})
    assert fields(row, "src_ip", "dst_ip") == ("10.1.2.99", "192.0.2.80")


def ra(*rows):
    header = "StartTime,Flgs,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,TotPkts,TotBytes,State"
    return read_bytes("\n".join([header, *rows]))


def test_argus_default_columns_give_totals_and_some_states():
    result = ra(*(f"{START}, e ,tcp,10.0.0.1,4000,->,10.0.0.2,22,7,900,{state}" for state in ("FIN", "REQ")))
    assert fields(result.rows[0], *COUNTS) == (900, None, 7, None)
    assert result.column("state") == ["SF", "S0"]


def test_argus_default_time_has_no_date():
    ((_, cause),) = ra("22:13:20.250000, e ,tcp,10.0.0.1,4000,->,10.0.0.2,22,7,900,FIN").rejects
    assert "no date" in cause


@pytest.mark.parametrize(
    "ends",
    [
        "arp,10.0.0.1,,who,10.0.0.2",
        "2054,10.0.0.1,,who,10.0.0.2",
        "eapol,02:00:00:00:00:01,,->,01:80:c2:00:00:03",
    ],
)
def test_argus_frames_that_are_not_ip_are_skipped(ends):
    result = ra(f"{START}, e ,{ends},,1,42,INT")
    assert (result.rows, result.rejects, result.skipped) == ([], [], 1)


def test_argus_ports_by_any_name_that_the_system_knows(monkeypatch):
    monkeypatch.setattr(socket, "getservbyname", {"plotter": 7123}.__getitem__)
    row = one(argus.SENSOR.example, Sport="plotter", Dport="ms-wbt-server")
    assert fields(row, "src_port", "dst_port") == (7123, 3389)


@pytest.mark.parametrize("unit", [1, 1e6], ids=["seconds", "microseconds"])
@pytest.mark.parametrize("seconds", [0.004, 3.0, 95.5])
def test_cicflowmeter_units_follow_from_its_rates(unit, seconds):
    timing = {
        "flow_duration": seconds * unit,
        "flow_iat_max": seconds * unit / 2,
        "flow_packets_s": 18 / seconds,
    }
    assert one(cicflowmeter.FLOWS.example, **timing)["duration"] == pytest.approx(seconds)
    features = one(cicflowmeter.FEATURES.example, **timing)
    assert fields(features, "flow_duration", "flow_iat_max") == pytest.approx((seconds * 1e6, seconds * 5e5))


def icmp_records(kind, code):
    packed = kind * 256 + code
    beat = FILEBEAT | {"network": {"transport": "icmp", "packets": 1}}
    portless = {"source": {"ip": "10.1.2.3"}, "destination": {"ip": "192.0.2.80"}}
    connection = filebeat_modules.ZEEK.example["zeek"]["connection"] | {"icmp": {"type": kind, "code": code}}
    goflow2 = dict(goflow.SENSOR.example) | {"proto": "ICMP", "src_port": 0, "dst_port": 0}
    dump = dict(nfdump.SENSOR.example) | {"proto": 1, "src_port": 0, "dst_port": 0}
    hexadecimal = f"0x{code:02x}{kind:02x}"
    return {
        "goflow2 fields": goflow2 | {"src_port": 4711, "icmp_type": kind, "icmp_code": code},
        "goflow2 destination port": goflow2 | {"dst_port": packed, "icmp_type": 0, "icmp_code": 0},
        "goflow2 source port": goflow2 | {"src_port": packed},
        "goflow2 both ports": goflow2 | {"src_port": kind, "dst_port": code},
        "nfdump json": dump | {"icmp_type": kind, "icmp_code": code},
        "nfdump older csv": dump | {"dst_port": packed},
        "nfdump newer csv": dump | {"dst_port": f"{kind}.{code}"},
        "argus": dict(argus.SENSOR.example) | {"Proto": "icmp", "Sport": hexadecimal, "Dport": "0x4d00"},
        "unsw": dict(unsw.RAW.example) | {"proto": "icmp", "sport": hexadecimal, "dsport": "0x4d00"},
        "filebeat packed": beat | portless | {"netflow": {"icmp_type_code_ipv4": packed}},
        "filebeat apart": beat | portless | {"netflow": {"icmp_type_ipv4": kind, "icmp_code_ipv4": code}},
        "filebeat zeek": beat | portless | {"zeek": {"connection": connection}},
        "cicflowmeter": cicflowmeter.FLOWS.example | {"protocol": 1, "ICMP Type": kind, "ICMP Code": code},
    }  # fmt: skip


@pytest.mark.parametrize(("kind", "code"), [(8, 0), (3, 1), (3, 10)])
@pytest.mark.parametrize("form", icmp_records(0, 0))
def test_icmp_type_and_code_give_the_community_id(form, kind, code):
    record = icmp_records(kind, code)[form]
    row = one(record)
    assert fields(row, "src_port", "dst_port") == (kind, code)
    expected = communityid.FlowTuple.make_icmp("10.1.2.3", "192.0.2.80", kind, code)
    assert community_id(row) == communityid.CommunityID().calc(expected)


def test_a_dotted_icmp_code_keeps_its_last_zero_in_a_long_file():
    flow = writers.nfdump_csv(writers.made_up_flows(1)[0]) | {"proto": 1, "srcPort": 0, "dstPort": "3.10"}
    assert set(read_bytes(writers.table([flow] * 300)).column("dst_port")) == {10}


def test_argus_icmp_for_ipv6():
    ends = {"SrcAddr": "2001:db8::1", "DstAddr": "2001:db8::2", "Sport": "0x0001", "Dport": "0x0004"}
    assert fields(one(argus.SENSOR.example, Proto="ipv6-icmp", **ends), "src_port", "dst_port") == (1, 4)


def test_no_community_id_where_the_icmp_type_is_not_logged():
    row = one(aws_vpc.SENSOR.example, protocol=1, srcport=0, dstport=0)
    assert (row["src_port"], row["dst_port"], community_id(row)) == (None, None, None)


def test_security_onion_keeps_zeeks_units_under_other_names():
    assert one(security_onion.SENSOR.example) == one(zeek.SENSOR.example)


def test_names_from_filebeats_modules():
    ends = {"@timestamp": "2023-11-14T22:13:20Z", "network": {"transport": "tcp"}}
    ends |= {side: FILEBEAT[side] for side in ("source", "destination")}
    records = [
        ends | {"zeek": {"dns": {"query": "a.example", "answers": ["192.0.2.7"]}}},
        ends | {"zeek": {"ssl": {"server": {"name": "b.example"}}}},
        ends | {"zeek": {"http": {"trans_depth": 1}}, "url": {"domain": "c.example", "original": "/"}},
        ends | {"suricata": {"eve": {"event_type": "http"}}, "url": {"domain": "d.example", "original": "/"}},
    ]
    parsed = MessageParser(FormatSettings()).parse(list(map(orjson.dumps, records)))
    assert parsed.names["name"].to_list() == ["a.example", "b.example", "c.example", "d.example"]
    assert (parsed.names["answers"][0].to_list(), parsed.records, parsed.skipped) == (["192.0.2.7"], [], 4)
