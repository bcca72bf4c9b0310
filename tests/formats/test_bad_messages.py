"""Each unusable message is a reject that names its cause, and its neighbours are untouched."""

from itertools import combinations

import orjson
import pytest

from streamids.formats.messages import MessageParser
from streamids.formats.sensors import kdd, zeek
from streamids.formats.settings import FormatSettings
from tests.formats import writers
from tests.formats.reading import parse

CONN = dict(zeek.SENSOR.example)
KDD = dict(kdd.SENSOR.example)


def with_text(record, field, text):
    return orjson.dumps(record | {field: "@"}).replace(b'"@"', text)


def without(record, field):
    return {name: value for name, value in record.items() if name != field}


BAD = {
    "null": (None, "is null"),
    "empty": (b"", "is empty"),
    "blank": (b" \n", "is empty"),
    "prose": (b"hello there", "neither a JSON object nor"),
    "JSON null": (b"null", "neither a JSON object nor"),
    "array": (b"[1, 2]", "is a JSON array"),
    "cut off": (orjson.dumps(CONN)[:-20], "not valid JSON"),
    "cut off and pretty-printed": (orjson.dumps(CONN, option=orjson.OPT_INDENT_2)[:-20], "not valid JSON"),
    "bytes before a record": (b"\xff\xfe" + orjson.dumps(CONN), "not valid UTF-8"),
    "lines of prose": (b"hello\nthere", "more than one line"),
    "NaN": (with_text(CONN, "duration", b"NaN"), "not valid JSON"),
    "NaN as text": (CONN | {"duration": "NaN"}, "duration is not a finite number"),
    "Infinity": (with_text(KDD, "hot", b"Infinity"), "Infinity"),
    "Infinity as text": (KDD | {"hot": "Infinity"}, "hot is not a finite number"),
    "1e999": (with_text(CONN, "duration", b"1e999"), "not valid JSON"),
    "1e308": (CONN | {"orig_pkts": 1e308}, "orig_pkts is too large: 1e+308"),
    "1e308 in KDD": (KDD | {"src_bytes": 1e308}, "src_bytes is too large"),
    "1e308 as a time": (CONN | {"ts": 1e308}, "ts is not a time between"),
    "negative": (CONN | {"resp_ip_bytes": -5}, "resp_ip_bytes is negative: -5"),
    "negative in KDD": (KDD | {"count": -1}, "count is negative"),
    "fraction": (CONN | {"orig_pkts": 1.5}, "orig_pkts is not a whole number"),
    "port": (CONN | {"id.resp_p": 65536}, "id.resp_p is too large"),
    "word for a number": (CONN | {"orig_pkts": "many"}, "orig_pkts is not a number: 'many'"),
    "truth for a number": (CONN | {"orig_pkts": True}, "orig_pkts is not a number"),
    "array for a number": (CONN | {"orig_pkts": [1]}, "orig_pkts is an array"),
    "array for a service": (CONN | {"service": [1]}, "service is an array"),
    "object for text": (KDD | {"service": {"a": 1}}, "service is an object"),
    "number for an address": (CONN | {"id.orig_h": 5}, "id.orig_h is not an IP address"),
    "address": (CONN | {"id.resp_h": "10.0.0.256"}, "id.resp_h is not an IP address"),
    "month 13": (CONN | {"ts": "2024-13-01T00:00:00Z"}, "ts is not a time"),
    "no address": (without(CONN, "id.orig_h"), "id.orig_h is missing"),
    "no time": (without(CONN, "ts"), "ts is missing"),
    "no feature": (without(KDD, "hot"), "hot is missing"),
    "null feature": (KDD | {"service": None}, "service is missing"),
    "no fields": ({}, "not a record of a known sensor"),
    "unknown": ({"temperature": 20}, "--format table"),
    "invalid UTF-8": (with_text(CONN, "service", b'"\xff"'), "not valid UTF-8"),
    "invalid UTF-8 in an unused field": (with_text(CONN, "missed_bytes", b'"\xff"'), "not valid UTF-8"),
    "deep": (with_text(CONN, "missed_bytes", b"[" * 100_000 + b"]" * 100_000), "depth"),
    "huge": (CONN | {"note": "x" * 2_000_000}, "the limit is 1,048,576"),
    "long text": (CONN | {"service": "x" * 2000}, "service is longer than"),
    "many keys": (CONN | {str(key): 0 for key in range(5000)}, "more than 4096 keys"),
    "Avro": (b"\0\0\0\0\x07\x02\x10abc", "Avro"),
    "Avro that is not text": (b"\0\0\0\0\x07\x02\xf0\x0a\xff", "Avro"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_message_is_rejected_alone(case):
    message, cause = BAD[case]
    flows = writers.made_up_flows(3)
    good = [CONN, KDD, *map(writers.zeek_json, flows)]
    result = parse([*good, good[2], message, *good[2:]], batch=5)
    ((index, reported),) = result.rejects
    assert index == 6
    assert cause in reported
    assert result.values() == parse([*good, good[2], *good[2:]]).values()
    assert result.column("index") == [0, 1, 2, 3, 4, 5, 7, 8, 9]


def test_a_reject_keeps_the_bytes_of_the_whole_message():
    message = orjson.dumps(writers.in_filebeat(CONN | {"orig_pkts": -1}))
    assert MessageParser(FormatSettings()).parse([message]).rejects[0].raw == message


def test_endless_envelopes_are_refused():
    message = CONN
    for _ in range(4):
        message = writers.in_filebeat(message)
    assert "envelopes" in parse([message]).rejects[0][1]


def test_the_last_of_two_equal_keys_wins_on_both_paths():
    doubled = orjson.dumps(CONN)[:-1] + b',"orig_pkts":77}'
    assert parse([doubled, doubled], batch=1).column("src_packets") == [77, 77]


def test_endless_new_keys_and_categories_do_not_grow_the_parser():
    parser = MessageParser(FormatSettings())
    messages = [KDD | {"service": f"service{serial}", f"key{serial}": 1} for serial in range(1000)]
    assert len(set(parse(messages, batch=250, parser=parser).column("service"))) == 1000
    assert len(parser.reader._plans) <= 256
    assert len(parser._fast_path._decoders) <= 8
    assert len(orjson.dumps(parser.dump())) < 100


def test_other_logs_are_skipped_by_a_decoder_that_takes_nothing_else():
    required = [{"ts": 1.7e9, "fuid": "F1"}, {"ts": 1.7e9, "host": "10.0.0.1"}, {"_path": "weird"}]
    optional = {"ts": 1.7e9, "fuid": "F1", "message": orjson.dumps(CONN).decode(), "size": 1, "uid": "C1"}
    subsets = [dict(items) for size in range(6) for items in combinations(optional.items(), size)]
    for least in required:
        messages = [least, least | optional, *(least | more for more in subsets), CONN] * 2
        assert parse(messages, batch=1) == parse(messages, fast=False)
    parser = MessageParser(FormatSettings())
    parse([required[0], required[0] | {"size": 1}], parser=parser)
    parser.reader.read = None
    assert parse([required[0] | {"size": 2}] * 3, parser=parser).skipped == 3


def test_an_empty_batch_is_empty():
    parsed = MessageParser(FormatSettings()).parse([])
    assert (parsed.records, parsed.rejects, parsed.skipped) == ([], [], 0)


@pytest.mark.parametrize("wrapped", [dict, writers.in_filebeat])
def test_a_new_shape_is_learnt_within_its_batch(wrapped, monkeypatch):
    parser, slowly_read = MessageParser(FormatSettings()), []
    read = parser.reader.read
    monkeypatch.setattr(parser.reader, "read", lambda *given: slowly_read.append(given) or read(*given))
    messages = [wrapped(record) for record in [CONN] * 1000 + [KDD, CONN | {"orig_pkts": -1}] * 1000]
    assert parse(messages, parser=parser) == parse(messages, fast=False)
    assert len(slowly_read) <= 300


def test_mixed_logs_are_read_alike_when_a_telling_key_is_escaped_or_stands_in_a_value():
    ends = {name: value for name, value in CONN.items() if name.startswith("id.") or name in ("ts", "uid")}
    lookup = ends | {"proto": "udp", "query": "a.example.com", "answers": ["192.0.2.1"]}
    parser = MessageParser(FormatSettings())
    parse([CONN, CONN, lookup] * 100, batch=50, parser=parser)
    key = parser._fast_path._decoders[0]._telling_key
    name = orjson.loads(key)
    escaped = orjson.dumps(CONN).replace(key, b'"\\u%04x' % key[1] + key[2:])
    messages = [CONN, lookup, escaped, lookup | {"query": name}, without(CONN, name), b"{" + key, CONN] * 20
    assert parse(messages, batch=7, parser=parser) == parse(messages, fast=False)
