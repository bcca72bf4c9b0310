"""The labelled streams that the benchmarks share, and the label-free protocol's split."""

import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from streamids.features.encoder import Encoder
from streamids.features.settings import FeatureSettings
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.files import read_files
from streamids.formats.records import BENIGN, Records
from streamids.formats.settings import FormatSettings

DATA = Path(os.environ.get("STREAMIDS_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Source:
    files: tuple[str, ...]
    formats: FormatSettings = field(default_factory=FormatSettings)
    blanked: tuple[str, ...] = ()
    """Columns that would give the label away."""


# Its source column nearly gives the label away.
_LUFLOW = FormatSettings(ignore=("src_ip", "dest_ip", "time_start", "time_end"))
_LUFLOW_DAYS = ("captures/luflow/2020.12.17.csv.xz", "captures/luflow/2020.12.21.csv.xz")
_SME_DAYS = (
    "captures/ctu-sme-11/2023-02-20.conn.log.labeled.xz",
    "captures/ctu-sme-11/win7-2023-02-22-head.conn.log.labeled.xz",
)

SOURCES = {
    "kdd99": Source(("benchmarks/kdd99/kddcup.data_10_percent.gz",)),
    "nsl-kdd": Source(("benchmarks/nsl-kdd/KDDTrain+.txt.xz",)),
    "unsw": Source(("benchmarks/unsw-nb15/UNSW_NB15_testing-set.csv.xz",)),
    "luflow": Source(_LUFLOW_DAYS, _LUFLOW),
    "ctu-normal-40": Source(("captures/ctu-normal/CTU-Normal-40-day1.conn.log.labeled.xz",)),
    "ctu-normal-42": Source(
        tuple(f"captures/ctu-normal/CTU-Normal-42-day{day}.conn.log.labeled.xz" for day in (1, 2))
    ),
    "iot23-34-1": Source(("captures/iot23/CTU-IoT-Malware-Capture-34-1.conn.log.labeled.xz",)),
    "ctu-sme-11": Source(_SME_DAYS, blanked=("src_local", "dst_local")),
    "ctu-sme-11-quiet": Source(_SME_DAYS[:1]),
    "dapt-monday": Source(("captures/dapt2020/enp0s3-monday-pvt.pcap_Flow.csv.xz",)),
    "luflow-quiet": Source(_LUFLOW_DAYS[:1], _LUFLOW),
    "iot23-42-1": Source(("captures/iot23/CTU-IoT-Malware-Capture-42-1.conn.log.labeled.csv.xz",)),
}

ZEEK = ("ctu-normal-40", "ctu-normal-42", "iot23-34-1", "ctu-sme-11")
LABEL_FREE = ("kdd99", "nsl-kdd", "unsw", "luflow", *ZEEK)
ATTACK_FREE = ("ctu-sme-11-quiet", "dapt-monday", "luflow-quiet")


@cache
def load(name: str) -> Records:
    """A whole stream in the order of its files, rows of unknown truth included."""
    source = SOURCES[name]
    batches = read_files([DATA / file for file in source.files], source.formats)
    parts = [records for parsed in batches for records in parsed.records]
    (layout,) = {records.layout for records in parts}
    frame = pl.concat(records.frame for records in parts)
    blanks = (pl.lit(None, frame.schema[column]).alias(column) for column in source.blanked)
    return Records(layout, frame.with_columns(blanks))


def split(records: Records) -> tuple[Records, Records]:
    """The label-free protocol. The baseline is the first 30% of the benign rows, 5,000 at most,
    rounded down to a hundred. The stream is every row after the last of those."""
    benign = np.flatnonzero(records.frame["label"].to_numpy() == BENIGN)
    baseline = benign[: min(5000, len(benign) * 3 // 10) // 100 * 100]
    rest = records.frame[int(baseline[-1]) + 1 :]
    return Records(records.layout, records.frame[baseline]), Records(records.layout, rest)


def encoded(*parts: Records) -> tuple[FeatureSpace, list[Rows]]:
    """What a detector is given when the parts follow one another."""
    encoder = Encoder(parts[0].layout, FeatureSettings())
    return encoder.space, [encoder.encode(part.frame) for part in parts]
