"""What a batch costs when it has next to nothing in it."""

import subprocess
import sys
import time
from statistics import median

import numpy as np

from benchmarks.running import MEASURED_CORE, pinned
from benchmarks.speed.live import measure_waits, warm_up
from benchmarks.speed.small_batches import BATCH
from benchmarks.speed.verdicts import watched
from benchmarks.tables import figure

BATCHES, BATCH_SECONDS, IDLE_SECONDS = 60, 0.1, 2


def _trickle(rig):
    """Milliseconds of CPU for each batch, over those of an idle worker, and the batches' waits."""
    with watched(rig) as (run, consumer):
        worker = run.worker()
        run.wait_until_joined()
        time.sleep(0.5)
        before = worker.cpu
        time.sleep(IDLE_SECONDS)
        idle = (worker.cpu - before) / IDLE_SECONDS
        values = warm_up(rig, run, consumer, "real")[: BATCH * BATCHES]
        before, started = worker.cpu, time.monotonic()
        waits = measure_waits(rig, run, consumer, values, np.arange(len(values)) // BATCH * BATCH_SECONDS)
        run.catch_up()
        return (worker.cpu - before - idle * (time.monotonic() - started)) / BATCHES * 1000, waits.tail


def fixed_cost(rig):
    costs, tails = zip(*(_trickle(rig) for _ in range(rig.repeats)), strict=True)
    detail = (
        f"All stages and commits, less an idle worker's CPU; p99 of {median(tails):.0f} ms at this trickle"
    )
    yield (
        "Fixed cost of a batch: a worker's CPU for ten real flows",
        "5 ms",
        *figure(costs, "{:.1f} ms"),
        detail,
    )
    command = pinned([sys.executable, "-m", "benchmarks.speed.small_batches", rig.repeats], MEASURED_CORE)
    costs = list(map(float, subprocess.check_output(command).split()))
    detail = "From messages to verdicts: no Kafka, and no later stage"
    yield (
        "Fixed cost of a batch: `Stream.consume` of ten real flows",
        "5 ms",
        *figure(costs, "{:.1f} ms"),
        detail,
    )
