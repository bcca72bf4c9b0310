"""What is particular to each sensor: units, skipped events, repeats and labels."""

import orjson
import pytest

from streamids.formats.messages import MessageParser
from streamids.formats.sensors import (
    argus,
    aws_vpc,
    cicflowmeter,
    ecs,
    filebeat_modules,
    goflow,
    nfdump,
    zeek,
)
from streamids.formats.settings import FormatSettings
from tests.formats import writers
from tests.formats.reading import parse, read_bytes

FLOWS = writers.made_up_flows(40)
ENDS = {"id.orig_h": "10.0.0.1", "id.orig_p": 5353, "id.resp_h": "10.0.0.2", "id.resp_p": 53}


def one(sensor, changes, **settings):
    (row,) = parse([dict(sensor.example) | changes], **settings).rows
    return row


OTHER_EVENTS = {
    "zeek dns": {"ts": 1.7e9, "uid": "C1", **ENDS, "proto": "udp", "query": "a.example"},
    "zeek plug-in": {"ts": 1.7e9, "uid": "C1", **ENDS, "anything": 1},
    "zeek files": {"files": {"ts": 1.7e9, "fuid": "F1", "duration": 0, "local_orig": True}},
    "zeek streaming": {"_path": "known_things", "ts": 1.7e9},
    "zeek long connection": dict(zeek.SENSOR.example) | {"_path": "conn_long"},
    "zeek header": b"#fields\tts\tuid",
    "zeek dns in filebeat": writers.in_filebeat({"ts": 1.7e9, "uid": "C1", **ENDS, "query": "a.example"}),
    "zeek module dns": {"zeek": {"dns": {"query": "a.example"}, "session_id": "C1"}},
    "suricata alert": writers.suricata(FLOWS[0]) | {"event_type": "alert", "alert": {"signature_id": 1}},
    "suricata stats": {"event_type": "stats", "stats": {"uptime": 8}},
    "suricata module dns": dict(filebeat_modules.SURICATA.example)
    | {"suricata": {"eve": {"event_type": "dns"}}},
    "packetbeat interim": writers.packetbeat(FLOWS[0], final=False),
    "packetbeat dns": {
        "type": "dns", "event": {"dataset": "dns"}, "network": {"transport": "udp", "bytes": 90},
        "source": {"ip": "10.0.0.1", "bytes": 30}, "destination": {"ip": "10.0.0.2", "bytes": 60},
    },
    "packetbeat without IP": {"flow": {"final": True}, "source": {"mac": "00-00-5E-00-53-01"}},
    "vpc no data": b"2 000011112222 eni-0a1b - - - - - - - 1700000000 1700000060 - NODATA",
    "vpc header": " ".join(aws_vpc.SENSOR.example).encode(),
    "sflow ARP": dict(goflow.SENSOR.example) | {"etype": "ARP", "src_addr": "", "dst_addr": ""},
    "argus status": dict(argus.SENSOR.example) | {"Proto": "man", "SrcAddr": "0", "DstAddr": "0"},
}  # fmt: skip


@pytest.mark.parametrize("event", OTHER_EVENTS)
def test_other_events_are_skipped_even_at_the_head_of_a_topic(event):
    result = parse([OTHER_EVENTS[event], dict(zeek.SENSOR.example), OTHER_EVENTS[event]], batch=2)
    assert (result.column("index"), result.rejects, result.skipped) == ([1], [], 2)


def both_kinds(order):
    return [writers.suricata(flow, kind) for flow in FLOWS for kind in order]


@pytest.mark.parametrize("batch", [1, 4, 1000])
def test_suricata_connection_counts_once_with_both_kinds_of_event(batch):
    result = parse(both_kinds(["flow", "netflow", "netflow"]), batch=batch)
    assert result.values() == parse(both_kinds(["flow"])).values()
    assert result.skipped == 80


def test_suricata_netflow_first_counts_once():
    result = parse(both_kinds(["netflow", "flow"]))
    assert result.column("src_port") == [flow.src_port for flow in FLOWS]


def test_suricata_netflow_is_dropped_when_its_flow_went_to_another_partition():
    stray = writers.suricata(FLOWS[1], "netflow")
    assert len(parse([*both_kinds(["flow", "netflow"])[:2], stray]).rows) == 1
    assert len(parse([*both_kinds(["flow", "netflow"])[:2], stray | {"host": "another"}]).rows) == 2


def test_suricata_netflow_is_read_again_once_flow_events_stop():
    later = [writers.suricata(flow, "netflow") for flow in writers.made_up_flows(700)[1:]]
    assert parse([*both_kinds(["flow", "netflow"])[:2], *later]).column("index")[-1] == 700


def test_suricata_memory_survives_a_restart():
    events = both_kinds(["flow", "netflow"])
    before, after = MessageParser(FormatSettings()), MessageParser(FormatSettings())
    parse(events[:1], parser=before)
    after.restore(orjson.loads(orjson.dumps(before.dump())))
    assert parse(events[1:2], parser=after).skipped == 1


@pytest.mark.parametrize(
    ("flags", "state"),
    [("S_", "S0"), ("S_RA", "REJ"), ("SA_SA", "S1"), ("FSA_FSA", "SF"), ("SRA_SA", "RSTO"),
     ("SA_SRA", "RSTR"),
     ("SR_", "RSTOS0"), ("FS_", "SH"), ("FSA_SA", "S2"), ("SA_FSA", "S3"), ("PA_PA", "OTH"), ("CON", None)],
)  # fmt: skip
def test_flags_give_zeeks_state(flags, state):
    assert one(argus.SENSOR, {"State": flags})["state"] == state


def test_argus_ports_in_hexadecimal_or_by_name():
    row = one(argus.SENSOR, {"Sport": "0x0303", "Dport": "https"})
    assert (row["src_port"], row["dst_port"]) == (771, 443)


@pytest.mark.parametrize(("rate", "size", "packets"), [(0, 1220, 10), (1, 1220, 10), (512, 624_640, 5120)])
def test_sampling_rate_is_applied(rate, size, packets):
    row = one(goflow.SENSOR, {"sampling_rate": rate})
    assert (row["src_bytes"], row["src_packets"]) == (size, packets)


def test_nfdump_two_way_records():
    assert one(nfdump.SENSOR, {"out_packets": 2, "out_bytes": 80})["dst_bytes"] == 80


def test_packetbeat_leaves_out_a_silent_side():
    row = one(ecs.SENSOR, {"destination": {"ip": "192.0.2.80", "port": 443}})
    assert (row["src_bytes"], row["dst_bytes"], row["dst_packets"]) == (1360, 0, 0)


def test_zeek_module_after_the_ingest_pipeline():
    changes = {
        "@timestamp": "2023-11-14T22:13:20.250Z", "event": {"duration": 1_500_000_000}, "temp": {},
        "zeek": {"session_id": "CkT4xq2mB9aLw7Rz1e", "connection": {"state": "SF", "history": "ShADadFf"}},
    }  # fmt: skip
    unknown = {"src_local": None, "dst_local": None}
    assert (
        one(filebeat_modules.ZEEK, changes)
        == one(filebeat_modules.ZEEK, {})
        == one(zeek.SENSOR, {}) | unknown
    )


def test_a_shippers_own_fields_do_not_displace_the_sensors():
    event = writers.suricata(FLOWS[0])
    enriched = {"event": {"type": ["connection"]}, "host": {"name": "a"}} | event
    assert parse([enriched] * 2, batch=1).values() == parse([event]).values() * 2


@pytest.mark.parametrize("spell", [lambda name: name.replace(".", "_"), str.upper])
def test_zeek_scope_separator_and_case(spell):
    respelt = {spell(name): value for name, value in zeek.SENSOR.example.items()}
    assert parse([respelt]).rows == [one(zeek.SENSOR, {})]


@pytest.mark.parametrize(
    "time",
    [1700000000.25, 1700000000250, "1700000000.25", "2023-11-14T22:13:20.25Z",
     "2023-11-14T23:13:20.250+01:00",
     "2023-11-14 22:13:20.250000", "14 Nov 2023 22:13:20.25 UTC", " 2023/11/14 22:13:20.250 "],
)  # fmt: skip
def test_spellings_of_a_time(time):
    assert one(zeek.SENSOR, {"ts": time})["time"] == 1700000000.25


def test_time_zone_applies_only_to_times_without_one():
    assert one(nfdump.SENSOR, {}, time_zone="Europe/Prague")["time"] == 1700000000.25 - 3600
    assert one(ecs.SENSOR, {}, time_zone="Europe/Prague")["time"] == 1700000000.25


def test_cicflowmeter_dates_are_day_first():
    assert one(cicflowmeter.FLOWS, {"timestamp": "04/01/2018 08:35:57"})["time"] == 1515054957
    assert one(cicflowmeter.FLOWS, {"timestamp": "4/1/2018 8:35"})["time"] == 1515054900


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        ("2001:0DB8:0:0:0:0:0:0001", "2001:db8::1"),
        ("::ffff:10.0.0.1", "10.0.0.1"),
        ("fe80::1%eth0", "fe80::1"),
    ],
)
def test_addresses_have_one_spelling(written, canonical):
    assert one(zeek.SENSOR, {"id.orig_h": written})["src_ip"] == canonical


@pytest.mark.parametrize(
    ("sensor", "text", "label", "name"),
    [
        (zeek.SENSOR, "Malicious   C&C", 1, "C&C"),
        (zeek.SENSOR, "Background", -1, None),
        (zeek.SENSOR, "rack-4", -1, None),
        (argus.SENSOR, "flow=From-Botnet-V42-UDP-DNS", 1, "Botnet"),
        (argus.SENSOR, "flow=From-Normal-V42-Grill", 0, None),
        (argus.SENSOR, "flow=To-Background-UDP", -1, None),
        (cicflowmeter.FLOWS, "NeedManualLabel", -1, None),
        (cicflowmeter.FLOWS, "No Label", -1, None),
        (cicflowmeter.FEATURES, "Web Attack \ufffd XSS", 1, "Web Attack - XSS"),
        (nfdump.SENSOR, "attack", -1, None),
    ],
)
def test_labels(sensor, text, label, name):
    row = one(sensor, {"Label" if sensor is argus.SENSOR else "label": text})
    assert (row["label"], row["attack_class"]) == (label, name)


def test_headerless_lines_take_their_fields_from_the_settings():
    fields = ("${start} ${srcaddr} ${dstaddr} ${bytes} ${action}",)
    line = b"1700000000 10.0.0.1 10.0.0.2 99 REJECT"
    for result in (parse([line] * 2, batch=1, fields=fields), read_bytes((line + b"\n") * 2, fields=fields)):
        assert [(row["src_bytes"], row["state"]) for row in result.rows] == [(99, "REJ")] * 2
    assert "--fields" in parse([line]).rejects[0][1]


def test_default_lines_need_no_fields():
    for form in ("aws-vpc", "zeek-tsv", "kdd-csv"):
        content = writers.written(form, FLOWS)
        assert parse(content.splitlines(), batch=10).values() == read_bytes(content).values()
