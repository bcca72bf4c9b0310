"""Messages that hold many records, and stray ones, through a stream."""

import base64
import re

import numpy as np
import orjson

from streamids.formats.settings import FormatSettings
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream
from streamids.pipeline.verdicts import Position, verdict_lines
from streamids.synthetic import scenarios
from streamids.synthetic.zeek import zeek_lines
from tests.programs import streamids
from tests.schemas import validator

LINES = zeek_lines(scenarios.quiet(2500), labelled=False)


def consume(stream, values, first=0):
    return stream.consume(values, np.arange(first, first + len(values)))


def bundled(lines, size=50):
    return [b"\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]


def test_each_record_has_its_own_id_and_a_lone_one_keeps_its_messages():
    values = [LINES[0], b"\n".join([LINES[1], b"{}", LINES[2]]), b"[" + LINES[3] + b"]", b"{"]
    output = consume(Stream(StreamSettings(), "flows", 2), values, first=7)
    verdicts = list(map(orjson.loads, verdict_lines(output.verdicts)))
    assert [each["id"] for each in verdicts] == ["flows:2:7", "flows:2:8:0", "flows:2:8:2", "flows:2:9"]
    assert [each["offset"] for each in verdicts] == [7, 8, 8, 9]
    assert [each["id"] for each in output.rejects] == ["flows:2:8:1", "flows:2:10"]
    assert base64.b64decode(output.rejects[0]["bytes"]) == b"{}"
    for schema, messages in (("verdicts", verdicts), ("rejects", output.rejects)):
        for message in messages:
            validator(schema).validate(message)
            assert Position.parse(message["id"]).id == message["id"]


def test_bundling_changes_no_score_and_a_rewind_counts_nothing_twice():
    single, stream = (
        consume(Stream(StreamSettings(), "flows", 0), LINES),
        Stream(StreamSettings(), "flows", 0),
    )
    first, again = consume(stream, bundled(LINES)), consume(stream, bundled(LINES)[-2:] * 2, first=48)
    assert first.verdicts["score"].equals(single.verdicts["score"])
    assert [each.frame.height for each in (*first.activity, *again.activity)] == [2500, 100]


def test_requests_and_samples_name_single_records():
    lines = zeek_lines(scenarios.demo().head(24_000), labelled=False)
    output = consume(Stream(StreamSettings(), "flows", 0), bundled(lines, 1000))
    verdicts = {each["id"]: each for each in map(orjson.loads, verdict_lines(output.verdicts))}
    assert len(verdicts) == len(lines)
    assert output.label_requests
    for request in output.label_requests:
        validator("label-requests").validate(request)
        assert verdicts[request["id"]]["sensor_id"] == request["sensor_id"]
    samples = re.findall(rb'"id":"(flows:[\d:]+)"', orjson.dumps(output.summaries, default=str))
    assert samples
    assert all(verdicts[name.decode()]["anomaly"] for name in samples)


def test_stray_messages_leave_no_models_behind():
    stream = Stream(StreamSettings(formats=FormatSettings(format="table")), "rows", 0)
    rows = [orjson.dumps({"size": size, "kind": "a"}) for size in range(9)]
    strays = [orjson.dumps({f"test{serial}": 1}) for serial in range(12)]
    outputs = [consume(stream, strays[:4] + rows), consume(stream, strays[4:] + rows, first=13)]
    assert [(output.verdicts.height, output.rejects) for output in outputs] == [(13, []), (17, [])]
    assert len(stream.models) == 4


def test_scan_reports_a_frozen_clock_once(tmp_path):
    frozen = [orjson.dumps(orjson.loads(line) | {"ts": 1.7e9}) for line in LINES * 4]
    (path := tmp_path / "conn.log").write_bytes(b"\n".join(frozen))
    assert streamids("scan", path, path).stderr.count("clock") == 1
