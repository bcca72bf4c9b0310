"""The worker on Apache Kafka: each process pinned to one core, transactions on, one verdict a record."""

import argparse
import os
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.worker import footprint, throughput, waiting
from benchmarks.worker.rig import CORES, Rig
from tests.apache_kafka.broker import Broker

ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (
        *(throughput.kdd99, throughput.zeek, throughput.peers, throughput.partitions, throughput.scaling),
        *(waiting.latency, waiting.start_up, waiting.hand_over),
        *(footprint.idle, footprint.state, footprint.long_run),
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; default: all")
parser.add_argument("--repeats", type=int, default=5)
parser.add_argument("--broker", help="a running broker to use, in place of a new one")
arguments = parser.parse_args()
if unknown := set(arguments.rows) - ROWS.keys():
    parser.error(f"no such row: {min(unknown)}")

# The broker and this process keep off the measured core.
os.sched_setaffinity(0, CORES[:-1] or CORES)
with ExitStack() as stack:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    address = arguments.broker or stack.enter_context(Broker(Path(folder, "kafka"), quick=False)).address
    rig = stack.enter_context(closing(Rig(address, folder)))
    print("| what | measured | target |\n|---|---|---|")
    for name in arguments.rows or ROWS:
        for cells in ROWS[name](rig, arguments.repeats):
            print(f"| {' | '.join(cells)} |", flush=True)
