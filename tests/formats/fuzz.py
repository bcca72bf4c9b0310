"""Fuzz every reader: `python -m tests.formats.fuzz [--seconds N] [--seed N] [FORM...]`.

Damaged copies of each form are read as a file and as messages. A failure is a crash, a case that takes
too long, a value outside the contract, a message that is unaccounted for, or a disagreement between the
fast and the general path. The failing input is saved.
"""

import argparse
import faulthandler
import gzip
import io
import lzma
import math
import os
import random
import re
import tempfile
import zipfile
from pathlib import Path

import orjson
import polars as pl
import zstandard

from streamids.errors import StreamidsError
from streamids.formats import registry
from streamids.formats.files import read_messages
from streamids.formats.network import canonical_address
from streamids.formats.settings import FormatSettings
from tests.formats import encoders, writers
from tests.formats.reading import parse, read_bytes

HANG_SECONDS = 60

VALUES = [
    *b"null true false NaN Infinity -1 -0 0 0.5 1e308 1e999 1e-400 65536 18446744073709551616".split(),
    *b'[] {} [[1]] - "" "-" "NaN" "0x" "7" "1,234" "::ffff:1.2.3.4" "\\ud800" "\\u0000" {"a":1}'.split(),
    *b'04/01/2018 1,5 "a,b" "2024-13-01T00:00:00Z" "0001-01-01T00:00:00Z" "2024-01-04T09:00:60Z"'.split(),
    b'"2024-01-04T09:00:00+99:00"', b"", b'" 7 "', b'"2024-01-04 09:00"',
    b"9" * 400, b"[" * 3000, b'"' + b"x" * 2000 + b'"',
]  # fmt: skip
BYTES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'\\{}[]:#%@\0\xff\xc3"),
    b"\xef\xbb\xbf",
    b"   ",
    b"\n#fields\t",
]
_TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+')


def _zipped(content):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("flows.log", content)
    return archive.getvalue()


def samples():
    flows = writers.made_up_flows(9)
    found = {form: writers.written(form, flows) for form in writers.FORMS}
    found |= {f"example-{s.name}": writers.json_lines([dict(s.example)] * 9) for s in registry.SENSORS}
    packers = {"gzip": gzip.compress, "xz": lzma.compress, "zstd": zstandard.compress, "zip": _zipped}
    found |= {name: pack(found["argus"]) for name, pack in packers.items()}
    pl.DataFrame(map(writers.own_table, flows)).write_parquet(parquet := io.BytesIO())
    events = [{"id": "1", "message": line} for line in found["aws-vpc"].decode().splitlines()]
    found["cloudwatch"] = orjson.dumps({"messageType": "DATA_MESSAGE", "logEvents": events}) * 2
    found["syslog"] = b"".join(
        b"<13>Jan  4 09:00:00 gate ids: " + line for line in found["zeek-json"].splitlines(True)
    )
    found |= {form: write(flows) for form, write in encoders.FORMS.items()}
    return found | {"parquet": parquet.getvalue()}


def damaged(content, draw):
    for _ in range(draw.choice([1, 1, 2, 4, 12])):
        start = draw.randrange(len(content) + 1)
        token = _TOKEN.search(content, start)
        end = start + draw.choice([0, 1, 1, 5, 60])
        kind = draw.random()
        if kind < 0.55 and token:
            (start, end), new = token.span(), draw.choice(VALUES)
        elif kind < 0.7 and token:
            (start, end), new = token.span(), draw.choice(_TOKEN.findall(content))
        elif kind < 0.9:
            new = draw.choice(BYTES)
        elif kind < 0.98:
            new = content[(at := draw.randrange(len(content) + 1)) : at + draw.choice([0, 3, 200])]
        else:
            end, new = len(content), b""
        content = content[:start] + new + content[end:]
    return content


def check_contract(result):
    for row in result.rows:
        assert row["label"] in (-1, 0, 1)
        assert row["attack_class"] is None or row["label"] == 1
        assert all(math.isfinite(value) for value in row.values() if isinstance(value, float)), row
        if row["layout"] == "flow":
            numbers = [
                value for name, value in row.items() if type(value) in (int, float) and name != "label"
            ]
            assert min(numbers) >= 0, row
            assert all((row[name] or 0) <= 65535 for name in ("src_port", "dst_port")), row
            assert all(canonical_address(row[n]) == row[n] for n in ("src_ip", "dst_ip") if row[n]), row
    for _, cause in result.rejects:
        orjson.dumps(cause)


def check(form, clean, content):
    try:
        result = read_bytes(content)
        check_contract(result)
        assert result.column("index") == list(range(len(result.rows)))
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(content)
            list(read_messages([Path(file.name)], FormatSettings()))
    except StreamidsError:
        pass
    # Clean messages come first, so that there are compiled decoders for the damaged ones to meet.
    first = clean.split(b"\n")[:-1][-9:]
    messages = first + content.split(b"\n")[-12:]
    settings = {"format": "table"} if form.startswith("table") else {}
    fast = parse(messages, batch=len(first) or 1, **settings)
    check_contract(fast)
    assert len(fast.rows) + len(fast.rejects) + fast.skipped == len(messages) + fast.extra
    general = parse(messages, fast=False, **settings)
    for ours, theirs in zip(fast.rejects + fast.rows, general.rejects + general.rows, strict=True):
        assert ours == theirs, (ours, theirs)


def check_message(clean, content):
    """The content as one message, which may hold many records, between two clean ones."""
    messages = [clean, content, clean]
    fast, alone = parse(messages, batch=1), parse([clean]).values()
    check_contract(fast)
    assert len(fast.rows) + len(fast.rejects) + fast.skipped == len(messages) + fast.extra
    assert fast == parse(messages, fast=False)
    assert fast.values()[: len(alone)] == alone


def check_neighbours(clean, contents, **settings):
    """Each of the contents between two clean messages, all in one batch."""
    messages = [message for content in contents for message in (clean, content)] + [clean]
    result, apart = parse(messages, **settings), parse(messages, batch=1, **settings)
    check_contract(result)
    assert len(result.rows) + len(result.rejects) + result.skipped == len(messages) + result.extra
    assert result == apart
    assert result.values().count(parse([clean], **settings).values()[0]) > len(contents)


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("forms", nargs="*")
    arguments.add_argument("--seconds", type=float, default=10, help="CPU seconds for each form")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="streamids-fuzz-"))
    cases = failures = 0
    for form, clean in samples().items():
        draw, stop = random.Random(f"{form}{options.seed}"), sum(os.times()[:4]) + options.seconds
        while form in (options.forms or [form]) and sum(os.times()[:4]) < stop:
            (case := folder / f"{form}-{cases}").write_bytes(content := damaged(clean, draw))
            cases += 1
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                check(form, clean, content)
                check_message(clean, content)
                case.unlink()
            except (Exception, pl.exceptions.PanicException) as error:
                failures += 1
                print(f"{case}: {error!r:.600}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    print(f"{cases:,} cases, {failures} failures")
    if not failures:
        folder.rmdir()
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
