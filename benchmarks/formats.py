"""How fast each format reads, beside Zeek JSON: `python -m benchmarks.formats [FORM...]`.

The flows are synthetic. Times are CPU seconds on one thread, the best of three runs. A capture's
include its meter's process.
"""

import os

os.environ["POLARS_MAX_THREADS"] = "1"

import io
import resource
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import orjson
import polars as pl

from streamids.formats.files import read_files
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings
from tests.formats import encoders, schema_registry, writers

FILE_BYTES = 16_000_000
BATCH = 10_000


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_time(work):
    times = []
    for _ in range(3):
        start = cpu_seconds()
        work()
        times.append(cpu_seconds() - start)
    return min(times)


def contents(form, flows):
    """A file of about FILE_BYTES, its number of flows, and its size as text."""
    if form in encoders.FORMS:
        flows = flows if form.startswith("pcap") else flows * 5
        return (content := encoders.FORMS[form](flows)), len(flows), len(content)
    text_form = "table-csv" if form == "table-parquet" else form
    record, file = writers.FORMS[text_form]
    records = [record(flow) for flow in flows]
    records *= max(1, FILE_BYTES // len(file(records)))
    text = file(records)
    if form == text_form:
        return text, len(records), len(text)
    pl.DataFrame(records).write_parquet(parquet := io.BytesIO())
    return parquet.getvalue(), len(records), len(text)


def time_file(path, count):
    def read():
        batches = read_files([path], FormatSettings())
        assert sum(found.frame.height for parsed in batches for found in parsed.records) == count

    return best_time(read)


def files(forms, flows):
    print(f"{'file':24}{'MB/s':>8}{'us/flow':>10}{'x Zeek JSON':>13}")
    reference = None
    with tempfile.TemporaryDirectory() as folder:
        for form in ["zeek-json", *(form for form in forms if form != "zeek-json")]:
            content, count, size = contents(form, flows)
            (path := Path(folder, "flows")).write_bytes(content)
            seconds = time_file(path, count)
            rate = size / seconds
            reference = reference or rate
            print(f"{form:24}{rate / 1e6:8.0f}{seconds / count * 1e6:10.2f}{rate / reference:13.2f}")


def messages(flows, registry):
    zeek = [orjson.dumps(writers.zeek_json(flow)) for flow in flows]
    dns = orjson.dumps(
        {"ts": 1.7e9, "uid": "C1", "id.orig_h": "10.0.0.1", "id.resp_h": "10.0.0.2", "query": "a.example"}
    )
    eve = [orjson.dumps(writers.suricata(flow)) for flow in flows]
    named = list(map(encoders.zeek, flows))
    batches = {
        "zeek": zeek,
        "zeek, 1% bad": [message[:-9] if at % 100 == 50 else message for at, message in enumerate(zeek)],
        "zeek, half DNS": [dns if at % 2 else message for at, message in enumerate(zeek)],
        "zeek and suricata": [eve[at] if at % 2 else message for at, message in enumerate(zeek)],
        "suricata": eve,
        "kdd": [orjson.dumps(writers.kdd_row(flow)) for flow in flows],
        "aws-vpc lines": writers.written("aws-vpc", flows).splitlines(),
        "gcp-vpc": [orjson.dumps(writers.gcp(flow)) for flow in flows],
        "goflow2 JSON": [orjson.dumps(writers.goflow2(flow)) for flow in flows],
        "goflow2 Protobuf": list(map(encoders.goflow2, flows)),
        "goflow2 Protobuf, bare": [encoders.goflow2(flow, prefixed=False) for flow in flows],
        "zeek, registry Avro": schema_registry.in_avro(registry, named),
        "zeek, registry Protobuf": schema_registry.in_protobuf(registry, schema_registry.as_protobuf(named)),
    }
    print(f"\n{'messages':24}{'us each':>8}{'x orjson':>10}{'us per batch of 10':>20}")
    for name, batch in batches.items():
        parse = MessageParser(FormatSettings(schema_registry=registry)).parse
        parse(batch)
        each = best_time(lambda parse=parse, batch=batch: parse(batch)) / len(batch)
        small = best_time(lambda parse=parse, batch=batch: [parse(batch[:10]) for _ in range(20)]) / 20
        # The yardstick only parses the Zeek messages, and keeps nothing.
        reference = best_time(lambda: deque(map(orjson.loads, zeek), 0)) / len(zeek)
        print(f"{name:24}{each * 1e6:8.2f}{each / reference:10.2f}{small * 1e6:20.0f}")


if __name__ == "__main__":
    made_up = writers.made_up_flows(BATCH)
    files(sys.argv[1:] or [*writers.FORMS, "table-parquet", *encoders.FORMS], made_up)
    with schema_registry.stand_in() as stand_in:
        messages(made_up, stand_in.url)
