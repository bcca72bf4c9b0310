"""Speed on Apache Kafka: each process pinned to one core, transactions on, one verdict a record."""

import gc
from contextlib import closing

from benchmarks.running import beside_kafka, kafka_parser
from benchmarks.speed import footprint, offline, replay, throughput, waiting
from benchmarks.speed.rig import Rig

ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (
        *(throughput.kdd99, throughput.zeek, throughput.real, throughput.quix, throughput.faust),
        *(offline.evaluate, offline.arrays, replay.replay, throughput.scaling, throughput.partitions),
        *(waiting.latency, waiting.start_up, waiting.hand_over),
        *(footprint.idle, footprint.state, footprint.long_run),
    )
}

parser = kafka_parser(__doc__)
parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; default: all")
arguments = parser.parse_args()
if unknown := set(arguments.rows) - ROWS.keys():
    parser.error(f"no such row: {min(unknown)}")

# A collection here would show as the worker's latency.
gc.disable()
with beside_kafka(arguments.broker) as (address, folder), closing(Rig(address, folder)) as rig:
    print("| what | measured | ratio | target |\n|---|---|---|---|")
    for name in arguments.rows or ROWS:
        for cells in ROWS[name](rig, arguments.repeats):
            print(f"| {' | '.join(cells)} |", flush=True)
