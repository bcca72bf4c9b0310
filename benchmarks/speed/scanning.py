"""`scan` beside Polars merely reading the file: wall time of whole processes, on two cores."""

import os
import sys
from contextlib import closing
from functools import partial

from benchmarks.process import STREAMIDS, Process
from benchmarks.running import BOTH_CORES
from benchmarks.speed.inputs import TITLES, records
from benchmarks.tables import in_turn, ratio

FLOWS = 2_000_000
POLARS = (sys.executable, "-c", "import sys, polars; polars.read_ndjson(sys.argv[1])")
SCAN = (*STREAMIDS, "scan")


def _rate(count, *command):
    with closing(Process(command, BOTH_CORES)) as process:
        return count / process.wait()


def _write(file, lines):
    with file.open("wb") as written:
        written.writelines(line + b"\n" for line in lines)
        written.flush()
        os.fsync(written.fileno())  # or the kernel would write it during a round


def scan(rig):
    count, file = rig.sized(FLOWS), rig.folder / "conn.log"
    for name in ("real", "quiet"):
        lines = records(name, count)
        _write(file, lines[:5000])
        _rate(0, *SCAN, file)  # fills the compilation cache
        _write(file, lines)
        rates = in_turn(rig.repeats, partial(_rate, count, *SCAN, file), partial(_rate, count, *POLARS, file))
        file.unlink()
        yield f"`scan` of {count:,} flows against Polars reading them, {TITLES[name]}", "30%", *ratio(*rates)
