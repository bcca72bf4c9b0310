"""Files as they are really saved, packed, cut and piped."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import re
import subprocess
import sys
import zipfile

import orjson
import pytest
import zstandard

from streamids.errors import StreamidsError
from streamids.formats import sources
from streamids.formats.files import read_files, read_messages
from streamids.formats.settings import FormatSettings
from tests.formats import writers
from tests.formats.reading import read, read_bytes

FLOWS = writers.made_up_flows(30)
TABLES = ["argus", "cicflowmeter", "cicflowmeter-features", "nfdump-csv", "unsw", "table-csv"]


def lines_of(form):
    return writers.written(form, FLOWS).splitlines(keepends=True)


def quoted(content):
    csv.writer(out := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(
        csv.reader(io.StringIO(content.decode()))
    )
    return out.getvalue()


def with_decimal_commas(content):
    cells = [line.split(b",") for line in content.splitlines()]
    return b"\n".join(b";".join(re.sub(rb"^(\d+)\.(\d+)$", rb"\1,\2", cell) for cell in row) for row in cells)


ANY_TEXT = {
    "bom": lambda content: b"\xef\xbb\xbf" + content,
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "cr": lambda content: content.replace(b"\n", b"\r"),
    "blank lines": lambda content: b"\n" + content.replace(b"\n", b"\n \n"),
    "no last newline": bytes.rstrip,
    "leading zero bytes": lambda content: bytes(5000) + content,
}
TABLE_TEXT = {
    "semicolons": lambda content: content.replace(b",", b";"),
    "tabs": lambda content: content.replace(b",", b"\t"),
    "padded": lambda content: content.replace(b",", b", "),
    "decimal commas": with_decimal_commas,
    "quoted": quoted,
    "title": lambda content: b"Export of 4 January, site 2\n\n" + content,
    "empty rows": lambda content: content + b"," * content.split(b"\n")[0].count(b",") + b"\n",
    "trailing separator": lambda content: content.replace(b"\n", b",\n"),
}


@pytest.mark.parametrize(
    "form", ["zeek-json", "zeek-tsv", "aws-vpc", "nfdump-json", "kdd-csv", "kdd-arff", "table-csv"]
)
@pytest.mark.parametrize("change", ANY_TEXT)
def test_ways_of_saving_text(form, change):
    content = writers.written(form, FLOWS)
    assert read_bytes(ANY_TEXT[change](content)) == read_bytes(content)


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize("change", TABLE_TEXT)
def test_ways_of_saving_a_table(form, change):
    content = writers.written(form, FLOWS)
    assert read_bytes(TABLE_TEXT[change](content)) == read_bytes(content)


@pytest.mark.parametrize("form", [*TABLES, "zeek-tsv", "nfdump-json"])
def test_files_joined_with_their_headers(form):
    content = writers.written(form, FLOWS)
    twice = read_bytes(content + b"\n" + content)
    assert (twice.values(), twice.rejects) == (read_bytes(content).values() * 2, [])


def test_a_later_header_may_order_the_columns_anew():
    records = [writers.argus(flow) for flow in FLOWS]
    backwards = [dict(reversed(record.items())) for record in records]
    result = read_bytes(writers.table(records) + writers.table(backwards))
    assert result.values() == read_bytes(writers.table(records)).values() * 2


def test_zeek_logs_of_other_kinds_are_skipped_among_conn_logs():
    dns = b"#fields\tts\tuid\tid.orig_h\tquery\n1700000000.5\tC1\t10.0.0.1\ta.example\n"
    result = read_bytes(dns + writers.written("zeek-tsv", FLOWS) + dns)
    assert (len(result.rows), result.rejects, result.skipped) == (30, [], 2)


@pytest.mark.parametrize("form", [*TABLES, "zeek-json", "zeek-tsv", "kdd-csv", "aws-vpc", "table-json"])
@pytest.mark.parametrize("block", [300, 1 << 20])
def test_a_cut_row_costs_that_row_and_names_its_line(form, block, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    lines = [line for line in lines_of(form) if not line.startswith(b"#close")]
    first = len(lines) - 30
    expected = read_bytes(b"".join(lines)).values()
    lines[first + 10] = lines[first + 10][:40] + b"\n"
    lines[-1] = lines[-1][:40]
    result = read_bytes(b"".join(lines))
    assert [line for line, _ in result.rejects] == [first + 11, len(lines)]
    assert result.values() == expected[:10] + expected[11:-1]


def test_a_reject_has_its_file_and_bytes(tmp_path):
    lines = lines_of("argus")
    lines[3] = lines[3].replace(b"10.", b"ten.", 1)
    (path := tmp_path / "a.csv").write_bytes(b"".join(lines))
    (reject,) = [reject for parsed in read_files([path], FormatSettings()) for reject in parsed.rejects]
    assert (reject.file, reject.index, reject.raw) == (str(path), 4, lines[3].rstrip())


def test_a_stray_quote_swallows_nothing_and_a_quoted_newline_is_one_row():
    rows = 'size,note\n1,"open\n2,plain\n3,"two\nlines"\n4,last\n'
    result = read_bytes(rows)
    assert list(zip(result.column("size"), result.column("note"), strict=True))[-3:] == [
        (2, "plain"), (3, "two\nlines"), (4, "last")
    ]  # fmt: skip


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("block", [500, 1 << 20])
def test_json_arrays(indent, block, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    records = [writers.suricata(flow) | {"note": '}, {"'} for flow in FLOWS]
    assert read_bytes(json.dumps(records, indent=indent)).rows == read_bytes(writers.json_lines(records)).rows


def test_a_damaged_record_in_a_one_line_array_costs_that_record():
    texts = [json.dumps(writers.nfdump_json(flow)) for flow in FLOWS]
    texts[5] = texts[5].replace('"FLOW"', '"FLOW')
    result = read_bytes(f"[{', '.join(texts)}]")
    assert (len(result.rows), len(result.rejects)) == (29, 1)


def test_a_damaged_pretty_printed_record_costs_that_record():
    texts = [json.dumps(writers.suricata(flow), indent=2) for flow in FLOWS]
    texts[5] = texts[5][:-60]
    result = read_bytes("\n".join(texts))
    assert [line for line, _ in result.rejects] == ["\n".join(texts[:5]).count("\n") + 2]
    assert result.column("src_port") == [flow.src_port for flow in FLOWS if flow.serial != 5]


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstandard.compress])
def test_compression_is_known_by_content_and_a_cut_is_reported(pack):
    content = writers.written("zeek-json", FLOWS)
    assert read_bytes(pack(content) * 2).values() == read_bytes(content).values() * 2
    cut = read_bytes(pack(content) + pack(content)[:-40])
    assert len(cut.rows) >= 30
    assert "cut off or damaged" in cut.rejects[-1][1]


def test_folders_and_zip_files_count_flows_across_files_and_layouts(tmp_path):
    (tmp_path / "a.log").write_bytes(writers.written("zeek-tsv", FLOWS))
    (tmp_path / "b.md").write_text("Captured on the second floor.\nAsk the network team.\n")
    (tmp_path / "stats.log").write_text("Counter | TM Name | Value\ndecoder.pkts | Total | 7\n")
    (tmp_path / "summary.json").write_text('{"files": 3}')
    (tmp_path / "traceroute.log").write_text("#fields\tts\thops\n1700000000.5\t3\n")
    (tmp_path / ".hidden").write_bytes(b"\0\1\2")
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("kdd.gz", gzip.compress(writers.written("kdd-csv", FLOWS)))
        archive.writestr("__MACOSX/._kdd.gz", b"\0\5")
    result = read(tmp_path)
    assert result.column("index") == list(range(60))
    assert result.column("layout") == ["flow"] * 30 + ["kdd"] * 30
    assert any("b.md: passed over" in note for note in result.notes)


def test_progress_ends_at_the_total(tmp_path):
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(writers.written("argus", FLOWS)))
    reports = []
    list(read_files([path, path], FormatSettings(), lambda *report: reports.append(report)))
    assert reports == sorted(reports)
    assert reports[-1] == (2 * path.stat().st_size,) * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n".encode("utf-16"), "UTF-16"),
        (b"\xd4\xc3\xb2\xa1" + bytes(40), "could not read the capture"),
        (b"1,2,3\n4,5,6\n", "--fields"),
        (b"PAR1 and no more", "Parquet"),
        (b"PK\x03\x04 and no more", "zip"),
        (b"time,src_ip,dst_ip,src_bytes\n45295.3541666667,10.0.0.1,10.0.0.2,1\n", "count of days"),
    ],
)
def test_unreadable_files_name_the_cause(content, cause):
    with pytest.raises(StreamidsError, match=cause):
        read_bytes(content)


def test_missing_file_and_unknown_format(tmp_path):
    with pytest.raises(StreamidsError, match="No such file"):
        read(tmp_path / "absent")
    with pytest.raises(StreamidsError, match="the formats are"):
        read_bytes("a,b\n", format="zeke")


def test_an_endless_line_is_one_reject():
    first, second = lines_of("zeek-json")[:2]
    result = read_bytes(first + b"x" * 10_000_000 + b"\n" + second)
    assert (len(result.rows), [line for line, _ in result.rejects]) == (2, [2])


def test_messages_carry_times_and_sources_on_request(tmp_path):
    (path := tmp_path / "a").write_bytes(writers.written("zeek-json", FLOWS) + b"junk\n")
    (batch,) = read_messages([path], FormatSettings(), details=True)
    assert batch.values == path.read_bytes().splitlines()
    assert batch.times[:-1].tolist() == [flow.time for flow in FLOWS]
    assert batch.sources == [*(flow.src_ip for flow in FLOWS), None]


@pytest.mark.parametrize("form", ["zeek-json", "zeek-tsv"])
def test_read_prints_a_piped_flow_before_the_pipe_closes(form):
    command = [sys.executable, "-m", "streamids", "read", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=os.environ, **pipes) as process:
        process.stdin.write(writers.written(form, FLOWS[:1]))
        process.stdin.flush()
        assert orjson.loads(process.stdout.readline())["src_ip"] == FLOWS[0].src_ip
        assert b"flows: 1;" in process.communicate()[1]
