"""The same flows, written by each sensor, normalise to the same values."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats import fuzz, writers
from tests.formats.reading import parse, read_bytes

IP, FRAMES, PAYLOADS = (
    lambda flow: (flow.src_bytes, flow.dst_bytes),
    writers.Flow.frames,
    writers.Flow.payloads,
)
ONE_WAY = ("suricata-netflow", "goflow2", "aws-vpc", "gcp-vpc", "nfdump")
LAYERS = {
    "suricata": FRAMES,
    "argus": FRAMES,
    "packetbeat": FRAMES,
    "cicflowmeter": PAYLOADS,
    "gcp": PAYLOADS,
}
FLOW_FORMS = [
    form
    for form in writers.FORMS
    if not form.startswith(("kdd", "table")) and form not in ("unsw", "cicflowmeter-features")
]


@pytest.mark.parametrize("form", FLOW_FORMS)
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), count=st.sampled_from([1, 30, 250]))
def test_values_survive_the_sensor(form, seed, count):
    flows = writers.made_up_flows(count, seed)
    if form == "unsw-raw":
        flows = [flow for flow in flows if "." in flow.src_ip]
    result = read_bytes(writers.written(form, flows))
    assert (len(result.rows), result.rejects, result.skipped) == (len(flows), [], 0)
    for flow, row in zip(flows, result.rows, strict=True):
        sizes = LAYERS.get(form.split("-")[0], IP)(flow)
        expected = writers.normalised(flow) | dict(zip(("src_bytes", "dst_bytes"), sizes, strict=True))
        if form.startswith(ONE_WAY):
            expected |= {"dst_bytes": None, "dst_packets": None}
        assert {name: row[name] for name in expected} == expected
        assert row["state"] in ("SF", None)
        assert row["tcp_flags"] in (19 if flow.tcp else None, None)


@pytest.mark.parametrize("form", ["zeek-tsv", "suricata-flow", "argus"])
def test_sensors_that_see_both_sides_give_state_and_flags(form):
    flows = writers.made_up_flows(20)
    result = read_bytes(writers.written(form, flows))
    assert result.column("state") == ["SF"] * 20
    assert result.column("tcp_flags") == [19 if flow.tcp else None for flow in flows]


@pytest.mark.parametrize("batch", [1, 7, 300, 5000])
def test_a_mixed_topic_reads_the_same_however_batches_fall(batch):
    draw = random.Random(1)
    flows = writers.made_up_flows(30 if batch == 1 else 1200)
    forms = ("zeek-json", "zeek-in-filebeat", "suricata-flow", "suricata-netflow", "aws-vpc", "kdd-json")
    lines = [line for form in forms for line in writers.written(form, flows).splitlines()]
    draw.shuffle(lines)
    lines = [fuzz.damaged(line, draw) if draw.random() < 0.1 else line for line in lines][: 50 * batch + 100]
    general = parse(lines, batch=150, fast=False)
    assert len(general.rows) > len(lines) / 2
    assert general.rejects
    assert parse(lines, batch=batch) == general


@pytest.mark.parametrize(
    ("form", "clean"), [pytest.param(*sample, id=sample[0]) for sample in fuzz.samples().items()]
)
def test_a_short_fuzzing_run_finds_nothing(form, clean):
    draw = random.Random(form)
    for _ in range(5):
        fuzz.check(form, clean, fuzz.damaged(clean, draw))
