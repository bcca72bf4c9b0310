"""What a batch costs when it has next to nothing in it."""

import subprocess
import sys
import time
from statistics import median

from benchmarks.running import MEASURED_CORE, pinned
from benchmarks.speed.live import warm_up
from benchmarks.speed.small_batches import BATCH
from benchmarks.speed.verdicts import arrivals, watched
from benchmarks.tables import figure

BATCHES, BATCH_SECONDS, IDLE_SECONDS = 60, 0.1, 2


def _trickle(rig):
    """Milliseconds of CPU for each batch, over those of an idle worker, and a batch's usual wait."""
    with watched(rig) as (run, consumer):
        worker = run.worker()
        run.wait_until_joined()
        time.sleep(0.5)
        before = worker.cpu
        time.sleep(IDLE_SECONDS)
        idle = (worker.cpu - before) / IDLE_SECONDS
        values, waits = warm_up(rig, run, consumer, "real"), []
        before, started = worker.cpu, time.monotonic()
        # Each batch waits for the one before, so that no two can share their cost.
        for start in range(0, BATCH * BATCHES, BATCH):
            sent = time.monotonic()
            rig.fill(run.topic, values[start : start + BATCH])
            waits.append(arrivals(run, consumer, BATCH)[-1] - sent)
            time.sleep(max(0, sent + BATCH_SECONDS - time.monotonic()))
        run.catch_up()
        cpu = worker.cpu - before - idle * (time.monotonic() - started)
        return cpu / BATCHES * 1000, median(waits) * 1000


def fixed_cost(rig):
    costs, waits = zip(*(_trickle(rig) for _ in range(rig.repeats)), strict=True)
    detail = f"All stages and commits, less an idle worker's CPU; verdicts come in {median(waits):.0f} ms"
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
