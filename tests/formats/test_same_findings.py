"""One beacon gives the same finding in every encoding as in Zeek's JSON."""

import gzip

import orjson
import pytest

from streamids.evaluation.run import FileRun
from streamids.formats.files import read_files
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings
from streamids.pipeline.settings import StreamSettings
from tests.findings.records import HOST, MINUTE, SERVER, START, every
from tests.formats import encoders, writers

REQUEST, RESPONSE = bytes(700), bytes(1200)
# The packets and bytes are those that `encoders.exchange` puts into a capture.
CALLS = [
    writers.Flow(START + round(at), HOST, 40_000 + serial, SERVER, 443, "tcp", 1.0, 860, 1320, 4, 3, serial)
    for serial, at in enumerate(every(MINUTE, hours=2, jitter=0.2))
]
REPLIES = [
    writers.Flow(call.time, SERVER, 443, HOST, call.src_port, "tcp", 1.0, 1320, 860, 3, 4, 1000 + call.serial)
    for call in CALLS
]
ONE_WAY = [flow for pair in zip(CALLS, REPLIES, strict=True) for flow in pair]
LINES = writers.written("zeek-json", CALLS)

FILES = {
    "goflow2-protobuf": encoders.goflow2_file(ONE_WAY),
    "avro": encoders.FORMS["zeek-avro"](CALLS),
    "azure": encoders.azure_file(CALLS),
    "pcap": encoders.capture([each for call in CALLS for each in encoders.exchange(call, REQUEST, RESPONSE)]),
}
MESSAGES = {
    "goflow2-protobuf": [encoders.goflow2(flow, prefixed=False) for flow in ONE_WAY],
    "goflow2-protobuf-batch": [FILES["goflow2-protobuf"]],
    "lines": [LINES],
    "array": [orjson.dumps(list(map(writers.zeek_json, CALLS)))],
    "cloudwatch": [gzip.compress(writers.cloudwatch(writers.written("aws-vpc", ONE_WAY).splitlines()))],
    "azure": [FILES["azure"]],
}
SAME = (
    "kind", "title", "summary", "severity", "risk", "peer", "direction", "first_time", "last_time",
    "flows", "src_bytes", "dst_bytes", "evidence", "series", "sources", "destinations", "services",
)  # fmt: skip


def sole_alert(batches):
    run = FileRun(StreamSettings())
    for parsed in batches:
        assert not parsed.rejects
        run.process(parsed)
    run.finish()
    (alert,) = run.alerts.values()
    return {name: alert[name] for name in SAME}


def from_messages(messages):
    return sole_alert([MessageParser(FormatSettings()).parse(messages)])


@pytest.fixture(scope="module")
def in_json():
    alert = from_messages(LINES.splitlines())
    assert (alert["kind"], alert["peer"], alert["flows"]) == ("beacon", SERVER, len(CALLS))
    return alert


@pytest.mark.parametrize("form", FILES)
def test_in_a_file(form, in_json, tmp_path):
    (path := tmp_path / "flows").write_bytes(FILES[form])
    assert sole_alert(read_files([path], FormatSettings())) == in_json


@pytest.mark.parametrize("form", MESSAGES)
def test_on_a_topic(form, in_json):
    assert from_messages(MESSAGES[form]) == in_json


def test_google_cloud_agrees_with_a_zeek_log_that_also_counts_only_payload():
    records = [writers.zeek_json(call) | {"orig_ip_bytes": None, "resp_ip_bytes": None} for call in CALLS]
    alert = from_messages(writers.written("gcp-vpc", ONE_WAY).splitlines())
    assert alert == from_messages(list(map(orjson.dumps, records)))
    assert (alert["kind"], alert["src_bytes"]) == ("beacon", len(CALLS) * len(REQUEST))
