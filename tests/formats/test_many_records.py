"""Each record of a message has its own place, and its own flow, reject or skip."""

import gzip
import random

import orjson
import pytest

from streamids.formats.files import read_messages
from streamids.formats.limits import MAX_BATCH_BYTES, MAX_RECORDS
from streamids.formats.messages import MessageParser
from streamids.formats.records import WHOLE
from streamids.formats.sensors import zeek
from streamids.formats.settings import FormatSettings
from tests.formats import fuzz, writers
from tests.formats.reading import parse, read, read_bytes
from tests.formats.writers import cloudwatch

CONN = dict(zeek.SENSOR.example)
GOOD, BAD = orjson.dumps(CONN), orjson.dumps(CONN | {"orig_pkts": -1})
OTHER = orjson.dumps({"_path": "weird", "ts": 1.0})


def pretty(line):
    return orjson.dumps(orjson.loads(line), option=orjson.OPT_INDENT_2)


PACKINGS = {
    "lines": lambda lines: b"\n".join(lines) + b"\n",
    "Windows lines": lambda lines: b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines),
    "syslog lines": lambda lines: b"\n".join(b"<13>Jan  4 09:00:00 gate ids: " + line for line in lines),
    "array": lambda lines: b"[" + b",".join(lines) + b"]",
    "pretty array": lambda lines: pretty(b"[" + b",".join(lines) + b"]"),
    "array of strings": lambda lines: orjson.dumps([line.decode() for line in lines]),
    "quoted array": lambda lines: orjson.dumps((b"[" + b",".join(lines) + b"]").decode()),
    "end to end": b"".join,
    "pretty objects": lambda lines: b"\n".join(map(pretty, lines)),
    "CloudWatch": cloudwatch,
    "Kinesis": lambda lines: gzip.compress(cloudwatch(lines)),
    "Firehose": lambda lines: b"".join(gzip.compress(cloudwatch([line])) for line in lines),
}


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
def test_each_record_has_its_own_outcome(pack):
    parser = MessageParser(FormatSettings())
    for _ in range(2):
        parsed = parser.parse([GOOD, pack([GOOD, BAD, OTHER, GOOD]), None, pack([GOOD])])
        assert parsed.places.messages.tolist() == [0, 1, 1, 1, 1, 2, 3]
        assert parsed.places.parts.tolist() == [WHOLE, 0, 1, 2, 3, WHOLE, WHOLE]
        assert parsed.records[0].frame["index"].to_list() == [0, 1, 4, 6]
        assert ([reject.index for reject in parsed.rejects], parsed.skipped) == ([2, 5], 1)
        assert parsed.rejects[0].raw.count(b"orig_pkts") == 1


def test_a_damaged_line_costs_only_itself():
    result = parse([b"\n".join([GOOD[:-30], GOOD, b"\xff", GOOD])])
    assert (len(result.rows), len(result.rejects)) == (2, 2)


def test_lines_of_text_are_records_too():
    content = writers.written("aws-vpc", writers.made_up_flows(4))
    assert parse([content]).values() == read_bytes(content).values()


@pytest.mark.parametrize("message", [b"[]", cloudwatch([]), cloudwatch([b"CWL CONTROL"], "CONTROL_MESSAGE")])
def test_a_batch_without_records_is_skipped(message):
    result = parse([message, GOOD])
    assert (result.column("index"), result.rejects, result.skipped) == ([1], [], 1)


def test_a_file_of_large_batches_is_read_and_replayed_by_record(tmp_path):
    lines = [orjson.dumps(CONN | {"id.orig_p": port}) for port in range(4000)]
    (path := tmp_path / "firehose.gz").write_bytes(gzip.compress(cloudwatch(lines) + cloudwatch([BAD, GOOD])))
    result = read(path)
    assert result.column("src_port") == [*range(4000), 50312]
    assert (result.column("index"), [line for line, _ in result.rejects]) == (list(range(4001)), [1])
    messages = [value for batch in read_messages([path], FormatSettings()) for value in batch.values]
    assert len(messages) == 4002
    assert parse(messages).values() == result.values()


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (lambda: b"[" + b"{}," * MAX_RECORDS + b"{}]", "more than 100,000 records"),
        (lambda: b"{}\n" * (MAX_RECORDS + 1), "more than 100,000 records"),
        (lambda: gzip.compress(b" " * (MAX_BATCH_BYTES + 1), 1) * 10, "decompresses to more than 16,777,216"),
        (lambda: b" " * (MAX_BATCH_BYTES + 1), "the limit is 16,777,216"),
        (lambda: gzip.compress(GOOD)[:-20], "damaged gzip"),
    ],
)
def test_a_message_past_a_limit_is_one_reject(message, cause):
    result = parse([GOOD, message(), GOOD])
    assert (result.column("index"), [index for index, _ in result.rejects]) == ([0, 2], [1])
    assert cause in result.rejects[0][1]


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_damaged_message_costs_no_other(packing):
    draw, clean = random.Random(packing), PACKINGS[packing]([GOOD, OTHER, GOOD])
    for _ in range(15):
        fuzz.check_message(clean, fuzz.damaged(clean, draw))
