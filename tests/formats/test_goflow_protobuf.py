"""goflow2's Protobuf, on topics and in files."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.formats import sources
from tests.formats import encoders, fuzz, writers
from tests.formats.reading import parse, read, read_bytes

FLOWS = writers.made_up_flows(300)
AS_JSON = parse(map(writers.goflow2, FLOWS)).values()
each_framing = pytest.mark.parametrize("prefixed", [True, False], ids=["prefixed", "bare"])
each_separator = pytest.mark.parametrize("separator", [b"", b"\n"])


@each_framing
@pytest.mark.parametrize("batch", [7, 300])
def test_messages_read_as_the_json(prefixed, batch):
    assert parse([encoders.goflow2(flow, prefixed) for flow in FLOWS], batch=batch).values() == AS_JSON


@each_framing
@each_separator
def test_files_read_as_the_json(prefixed, separator, monkeypatch):
    monkeypatch.setattr(sources.Source, "pieces", lambda source: iter(lambda: source.stream.read(7001), b""))
    result = read_bytes(encoders.goflow2_file(FLOWS, prefixed, separator) * 3)
    assert (result.values(), result.rejects) == (AS_JSON * 3, [])


def test_goflow2s_own_output(data):
    ours, theirs = (read(data / f"formats/goflow2_v2{name}") for name in (".pb", "_same_as_pb.jsonl"))
    assert (ours, len(ours.rows)) == (theirs, 112)


def test_a_message_may_hold_several_flows():
    assert parse([encoders.goflow2_file(FLOWS[:5]), encoders.goflow2(FLOWS[5])]).values() == AS_JSON[:6]


def test_a_topic_may_mix_them_with_json():
    mixed = [writers.goflow2(flow) if flow.serial % 3 else encoders.goflow2(flow) for flow in FLOWS]
    assert parse(mixed, batch=100).values() == AS_JSON


@pytest.mark.parametrize("padding", range(0, 140, 3))
def test_every_length_and_fields_of_a_users_own(padding):
    """Some lengths are the bytes that begin JSON or gzip."""
    changes = [{"custom_name": "x" * (padding + more), "custom_ratio": 0.5} for more in range(3)]
    messages = [encoders.goflow2(FLOWS[0], **change) for change in changes]
    assert parse(messages).values() == read_bytes(b"".join(messages)).values() == AS_JSON[:1] * 3


@given(st.integers(1, 10**15), st.integers(0, 2**64 - 1))
def test_numbers_of_any_size(size, unused):
    (row,) = parse([encoders.goflow2(FLOWS[0], bytes=size, sequence_num=unused)]).rows
    assert row == parse([writers.goflow2(FLOWS[0]) | {"bytes": size}]).rows[0]


def test_version_1_has_times_in_seconds():
    flow, unset = FLOWS[0], dict.fromkeys(("time_received_ns", "time_flow_start_ns", "time_flow_end_ns"), 0)
    seconds = {
        "time_received": int(flow.end),
        "time_flow_start": int(flow.time),
        "time_flow_end": int(flow.end),
    }
    assert parse([encoders.goflow2(flow, False, **unset, **seconds)]).values() == AS_JSON[:1]
    # In version 2, that start's number belongs to the IP flags.
    (row,) = parse([encoders.goflow2(flow, time_flow_start_ns=0, time_flow_start=2)]).rows
    assert row["time"] == flow.end


@pytest.mark.parametrize(
    ("number", "name"), [(0, "HOPOPT"), (3, "GGP"), (89, "OSPFIGP"), (113, "PGM"), (145, "NSH")]
)
def test_rare_protocols_have_the_jsons_names(number, name):
    ours, theirs = parse(
        [encoders.goflow2(FLOWS[0], proto=number), writers.goflow2(FLOWS[0]) | {"proto": name}]
    ).values()
    assert ours == theirs


@each_framing
def test_bad_bytes_cost_that_message_alone(prefixed):
    good, draw = encoders.goflow2(FLOWS[7], prefixed), random.Random(1)
    fuzz.check_neighbours(good, [fuzz.damaged(good, draw) for _ in range(80)])


@each_separator
def test_damage_in_a_file_costs_the_flow_that_it_touches(separator):
    messages, draw = [encoders.goflow2(flow) + separator for flow in FLOWS[:5]], random.Random(1)
    for at in range(len(messages[2]) - len(separator)):
        bad = messages[2][:at] + draw.choice([b"", draw.randbytes(1), b"\xff\xff"]) + messages[2][at + 1 :]
        values = read_bytes(b"".join([*messages[:2], bad, *messages[3:]])).values()
        assert values[:2] + values[-2:] == AS_JSON[:2] + AS_JSON[3:5], at


def test_a_cut_off_file_says_so():
    result = read_bytes(encoders.goflow2_file(FLOWS[:3])[:-9])
    assert (result.values(), [line for line, _ in result.rejects]) == (AS_JSON[:2], [3])


def test_another_format_is_not_given_them():
    assert "goflow2's Protobuf" in parse([encoders.goflow2(FLOWS[0])], format="zeek").rejects[0][1]
