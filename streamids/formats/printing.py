"""Records as JSON lines that read back as the same records."""

import re

import polars as pl

from streamids.formats.records import ATTACK, BENIGN, RECORD_COLUMNS, Records

# JSON lets these through, but terminals obey them.
_CONTROLS = re.compile(rb"\x7f|\xc2[\x80-\x9f]")


def json_lines(batch: list[Records]) -> bytes:
    texts = [printed(records.frame).write_ndjson().encode() for records in batch]
    if len(batch) > 1:
        places = pl.concat(records.frame["index"] for records in batch)
        lines = b"".join(texts).split(b"\n")
        texts = [lines[position] + b"\n" for position in places.arg_sort()]
    text = b"".join(texts)
    if text.isascii() and b"\x7f" not in text:
        return text
    return _CONTROLS.sub(lambda control: b"\\u%04x" % control[0][-1], text)


def printed(frame: pl.DataFrame) -> pl.DataFrame:
    label = pl.col("label").replace_strict({BENIGN: "benign", ATTACK: "attack"}, default=None)
    return frame.select(pl.exclude(*RECORD_COLUMNS), "sensor_id", label, "attack_class")
