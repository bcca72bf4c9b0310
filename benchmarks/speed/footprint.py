"""A worker's peak memory, and its CPU when idle."""

import tempfile
import time

from benchmarks.running import BOTH_CORES
from benchmarks.speed.inputs import TITLES
from benchmarks.speed.throughput import rounds
from benchmarks.speed.verdicts import arrivals, watched
from benchmarks.tables import figure, megabytes

FIRST_FLOWS, PARTITIONS, FLOWS_IN_PARTITION = 100_000, 256, 2000
IDLE_SECONDS = 10


def _peak(rig, topic, **environment):
    """On two cores, since the libraries' thread pools take more memory there."""
    with rig.run(topic) as run:
        worker = run.worker(cores=BOTH_CORES, environment=environment)
        run.catch_up()
        run.finish()
        return worker.peak_memory


def first_start(rig):
    topic, count = rig.topic("real", most=rig.sized(FIRST_FLOWS))
    with tempfile.TemporaryDirectory() as empty:
        peak = _peak(rig, topic, XDG_CACHE_HOME=empty)
    yield "Peak memory, first ever start", "600 MB", *megabytes([peak]), f"Empty cache, {count:,} real flows"


def many_partitions(rig):
    topic, count = rig.topic("quiet", PARTITIONS, most=PARTITIONS * rig.sized(FLOWS_IN_PARTITION))
    detail = f"{count // PARTITIONS:,} of the generator's flows in each"
    yield f"Peak memory, {PARTITIONS} partitions", "1 GB", *megabytes([_peak(rig, topic)]), detail


def backlog(rig):
    """From the runs that gave the rates."""
    for name, side in (("real", "worker"), ("hosts", "worker"), ("quiet", "worker"), ("quiet", "wide")):
        title = f"Peak memory, {'64 partitions' if side == 'wide' else 'one partition'}, {TITLES[name]}"
        yield (
            title,
            "",
            *megabytes(rounds(rig, name)[side].peak_memory),
            f"{len(rig.records(name)):,} records",
        )


def idle(rig):
    with watched(rig, 8) as (run, consumer):
        worker, flows = run.worker(), rig.records("quiet")[:16_000]
        rig.fill(run.topic, flows, 8)
        arrivals(run, consumer, len(flows))
        time.sleep(6)  # the last metrics go out
        before = worker.cpu
        time.sleep(IDLE_SECONDS)
        yield "CPU when idle, eight partitions", "", *figure([(worker.cpu - before) / IDLE_SECONDS], "{:.1%}")
