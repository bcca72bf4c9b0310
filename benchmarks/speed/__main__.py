"""Speed, memory and scale on Apache Kafka, with default settings."""

import gc
import sys
from contextlib import closing

from benchmarks.running import beside_kafka, kafka_parser
from benchmarks.speed import (
    footprint,
    live,
    replay,
    scale,
    scanning,
    stages,
    starting,
    throughput,
    trickle,
    week,
)
from benchmarks.speed.rig import Rig
from benchmarks.tables import print_table

TABLES = {
    "targets": (
        *(throughput.bare, throughput.quix, scanning.scan, trickle.fixed_cost, live.latency),
        *(throughput.partitions, footprint.first_start, footprint.many_partitions, week.week),
    ),
    "scale": (scale.hosts, scale.two_workers, stages.stages, footprint.backlog),
    "more": (
        *(throughput.flood, throughput.kdd99, throughput.faust, replay.replay),
        *(starting.start_up, starting.hand_over, footprint.idle),
    ),
}
ROWS = {row.__name__.replace("_", "-"): row for table in TABLES.values() for row in table}
CHOICES = TABLES | {name: (row,) for name, row in ROWS.items()}

parser = kafka_parser(__doc__)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"tables or rows, of {', '.join(CHOICES)}")
arguments = parser.parse_args()
if unknown := set(arguments.names) - CHOICES.keys():
    parser.error(f"no such table or row: {min(unknown)}")
if arguments.size != 1:
    print(f"A trial: every input is {arguments.size:g} of its size, so these figures are not for quoting.\n")

# A collection here would show as the worker's latency.
gc.disable()
failed = []
with (
    beside_kafka(arguments.broker) as (address, folder),
    closing(Rig(address, folder, arguments.repeats, arguments.size)) as rig,
):
    rig.warm_up()
    for name in arguments.names or TABLES:
        parts = ((row.__name__, row(rig)) for row in CHOICES[name])
        failed += print_table((name, "target", "measured", "spread", "detail"), parts)
        print()
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
