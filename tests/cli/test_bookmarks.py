"""`scan --state` reads each record once, however its log grows and is rotated."""

import bz2
import gzip
import os
import random
import tempfile
from pathlib import Path

import orjson
import polars as pl
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from streamids.cli.scan.bookmarks import Bookmarks
from streamids.formats import sources
from streamids.formats.files import read_files
from streamids.formats.messages import MessageParser
from streamids.formats.sensors import suricata
from streamids.formats.settings import FormatSettings

COLUMNS = (
    "ts",
    "uid",
    "id.orig_h",
    "id.orig_p",
    "id.resp_h",
    "id.resp_p",
    "proto",
    "conn_state",
    "orig_bytes",
)


def values(number):
    return (
        1.7e9 + number,
        f"C{number:0150}",
        "10.0.0.1",
        50000,
        "10.0.0.2",
        443,
        "tcp",
        "SF",
        100_000 + number,
    )


def as_json(numbers):
    return b"".join(orjson.dumps(dict(zip(COLUMNS, values(n), strict=True))) + b"\n" for n in numbers)


def as_table(numbers):
    rows = [("#fields", *COLUMNS), *map(values, numbers)]
    return b"#separator \\x09\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows).encode()


class Cron:
    def __init__(self, folder):
        self.folder, self.stored = Path(folder), None
        self.flows, self.rejects, self.names, self.skipped = [], [], 0, 0

    def run(self):
        bookmarks = Bookmarks(self.stored)
        for parsed in read_files([self.folder], FormatSettings(), through=bookmarks.unread):
            self.flows += [size - 100_000 for each in parsed.records for size in each.frame["src_bytes"]]
            self.rejects += parsed.rejects
            self.names += 0 if parsed.names is None else parsed.names.height
            self.skipped += parsed.skipped
        self.stored = orjson.loads(orjson.dumps(bookmarks.dump()))
        return sorted(self.flows)


ROTATIONS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".zst": zstandard.compress}
STEPS = st.sampled_from(["run", "run", *ROTATIONS]) | st.integers(1, 300) | st.integers(1, 90_000)


@pytest.mark.slow
@settings(max_examples=25)
@given(st.sampled_from([as_json, as_table]), st.lists(STEPS, min_size=6, max_size=14))
def test_growth_by_any_bytes_and_rotation_with_any_compression_give_each_flow_once(write, steps):
    with tempfile.TemporaryDirectory() as folder:
        cron, log, first, size = Cron(folder), Path(folder, "conn.log"), 0, 0
        log.touch()
        for step in [*steps, "", "run"]:
            content = write(range(first, first + 1000))
            if step == "run":
                cron.run()
            elif step in ROTATIONS:
                whole = content[: content.index(b"\n", min(max(size, 400), len(content) - 1)) + 1]
                Path(folder, f"conn.{first}.log{step}").write_bytes(ROTATIONS[step](whole))
                first, size = first + whole.count(b"10.0.0.1"), 0
                log.write_bytes(b"")
            else:
                log.write_bytes(content[: (size := size + step)])
        assert cron.run() == [*range(first)]
        assert write is as_json or not cron.rejects


def test_a_last_line_with_no_end_is_taken_once_the_log_has_settled(tmp_path):
    cron, log = Cron(tmp_path), tmp_path / "conn.log"
    log.write_bytes(as_table(range(3)).rstrip())
    assert cron.run() == [0, 1]
    os.utime(log, (0, 0))
    assert cron.run() == [0, 1, 2]


@pytest.mark.parametrize("flows", [100, 3000])
def test_a_log_that_is_being_compressed_is_read_once(tmp_path, flows):
    cron, packed = Cron(tmp_path), gzip.compress(as_json(range(flows)))
    (tmp_path / "conn.log").write_bytes(as_json(range(flows)))
    (tmp_path / "conn.log.gz").write_bytes(packed[: len(packed) // 2])
    assert cron.run() == [*range(flows)]
    (tmp_path / "conn.log.gz").write_bytes(packed)
    assert (cron.run(), cron.rejects) == ([*range(flows)], [])


def test_a_long_log_is_parsed_only_near_its_end_and_gives_what_one_run_gives(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 20_000)
    parsed, parse = [], MessageParser.parse
    monkeypatch.setattr(
        MessageParser, "parse", lambda parser, texts, file: parsed.extend(texts) or parse(parser, texts, file)
    )
    lines = []
    for number in range(1500):
        flow = suricata.SENSOR.example | {"flow_id": number}
        flow["flow"] = flow["flow"] | {"bytes_toserver": 100_000 + number}
        twin = flow | {"event_type": "netflow"}
        lines += [orjson.dumps(flow), orjson.dumps(twin), *[b'{"bad'] * (number % 100 == 0)]
    content, cron, draw = b"\n".join(lines) + b"\n", Cron(tmp_path), random.Random(0)
    for size in sorted(draw.sample(range(len(content)), 30)):
        (tmp_path / "eve.json").write_bytes(content[:size])
        cron.run()
    assert len(parsed) < 4 * len(lines)
    (tmp_path / "eve.json").unlink()
    (tmp_path / "eve.json.1.gz").write_bytes(gzip.compress(content))
    assert (cron.run(), cron.skipped) == ([*range(1500)], 1500)
    assert [bad.index for bad in cron.rejects] == [at for at, line in enumerate(lines, 1) if line == b'{"bad']


def test_logs_that_start_alike_are_told_apart(tmp_path):
    cron = Cron(tmp_path)
    for first in (0, 5):
        # As a writer leaves it whose log was truncated under it.
        (tmp_path / "conn.log").write_bytes(bytes(100_000) + as_json(range(first, first + 5)))
        cron.run()
    for first in (10, 20):
        table = pl.DataFrame([values(n) for n in range(first, first + 10)], COLUMNS, orient="row")
        table.write_parquet(tmp_path / f"{first}.parquet")
    assert cron.run() == cron.run() == [*range(30)]


def test_names_and_bad_rows_are_given_once_too(tmp_path):
    cron, lines = Cron(tmp_path), b""
    for number in range(3):
        lookup = dict(zip(COLUMNS[:7], values(number), strict=False)) | {"query": "a.test", "qtype_name": "A"}
        lines += as_json([number]) + orjson.dumps(lookup) + b"\n{bad\n"
        (tmp_path / "all.log").write_bytes(lines)
        cron.run()
    assert (cron.flows, cron.names, cron.skipped) == ([0, 1, 2], 3, 3)
    assert [reject.index for reject in cron.rejects] == [3, 6, 9]
