"""Avro container files."""

import sys

import pytest

from streamids.errors import StreamidsError
from streamids.formats.codecs import avro_file
from tests.formats import encoders, writers
from tests.formats.reading import read_bytes

FLOWS = writers.made_up_flows(60)
ZEEK = list(map(encoders.zeek, FLOWS))
AS_JSON = read_bytes(writers.json_lines(ZEEK)).values()
each_codec = pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz", "snappy"])


@each_codec
def test_a_file_reads_as_the_json(codec):
    result = read_bytes(encoders.avro_file(ZEEK, codec=codec, sync_interval=1000))
    assert (result.values(), result.rejects) == (AS_JSON, [])


def test_a_users_table():
    rows = list(map(writers.own_table, FLOWS))
    assert read_bytes(encoders.avro_file(rows)) == read_bytes(writers.json_lines(rows))


@each_codec
def test_damage_costs_its_block_alone(codec):
    content = encoders.avro_file(ZEEK, codec=codec, sync_interval=1)
    at = content.index(b"made-up sync 16b", len(content) // 2) + 20
    result = read_bytes(content[:at] + content[at + 30 :])
    assert len(result.rejects) == 1
    lost = result.rejects[0][0] - 1
    assert result.values() == AS_JSON[:lost] + AS_JSON[lost + 1 :]


def test_a_cut_off_file_says_how_many_records_are_lost():
    result = read_bytes(encoders.avro_file(ZEEK)[:-100])
    assert result.values() == AS_JSON[:-1]
    assert "the last 1 of its block" in result.rejects[0][1]


@pytest.mark.parametrize("codec", ["deflate", "bzip2", "xz", "snappy"])
def test_a_block_over_the_limit_is_refused(codec, monkeypatch):
    monkeypatch.setattr(avro_file, "MAX_BLOCK_BYTES", 20 << 20)
    records = [ZEEK[0] | {"history": "S" * (21 << 20)}, ZEEK[1]]
    result = read_bytes(encoders.avro_file(records, codec=codec, codec_compression_level=1))
    assert result.values() == AS_JSON[1:2]
    assert "which is the limit" in result.rejects[0][1]


@pytest.mark.parametrize(
    ("kind", "cause"), [(["null", "Flow"], "recursive"), ({"type": "array", "items": "null"}, "no value")]
)
def test_a_schema_that_could_expand_without_end_is_refused(kind, cause):
    schema = {"type": "record", "name": "Flow", "fields": [{"name": "more", "type": kind}]}
    with pytest.raises(StreamidsError, match=cause):
        read_bytes(encoders.avro_file([], schema))


def test_the_error_names_the_extra(monkeypatch):
    content = encoders.avro_file(ZEEK)
    monkeypatch.setitem(sys.modules, "fastavro", None)
    monkeypatch.delitem(sys.modules, avro_file.__name__)
    monkeypatch.delattr("streamids.formats.codecs.avro_file")
    with pytest.raises(StreamidsError, match="`avro` extra"):
        read_bytes(content)
