"""How long a flow waits for its verdict, from a worker that keeps up."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.speed.inputs import TITLES
from benchmarks.speed.throughput import rounds
from benchmarks.speed.verdicts import arrivals, watched
from benchmarks.tables import figure

WARM_FLOWS = 5000
LOAD_SECONDS = 6
# The feeder shares a core with the broker. Time that a flow spends waiting for it counts against the worker.
FEED_SECONDS = 0.02


class Waits(NamedTuple):
    """Milliseconds from when flows were due, so that a stalled producer hides nothing."""

    rate: float
    middle: float
    tail: float
    tail_from_producer: float


def _feed(rig, topic, values, due):
    """When each was handed to the producer."""
    sent, handed = 0, np.empty(len(values))
    while sent < len(values):
        time.sleep(max(FEED_SECONDS, due[sent] - time.monotonic()))
        until = int(due.searchsorted(now := time.monotonic()))
        handed[sent:until] = now
        sent += len(list(map(rig.producer.produce, repeat(topic), values[sent:until])))
        rig.producer.poll(0)
    rig.producer.flush()
    return handed


def _waits(rig, run, consumer, values, rate):
    due = time.monotonic() + 0.1 + np.arange(len(values)) / rate
    with ThreadPoolExecutor(1) as feeder:
        handed = feeder.submit(_feed, rig, run.topic, values, due)
        arrived = arrivals(run, consumer, len(values))
    middle, tail = np.percentile(arrived - due, [50, 99]) * 1000
    return Waits(rate, middle, tail, np.percentile(arrived - handed.result(), 99) * 1000)


def warm_up(rig, run, consumer, name):
    """The flows that are still to come."""
    rig.fill(run.topic, rig.records(name)[:WARM_FLOWS])
    arrivals(run, consumer, WARM_FLOWS)
    run.catch_up()
    run.processes["first"].wait_until_quiet(1)  # the first search loads the lists of domains
    return rig.records(name)[WARM_FLOWS:]


def _at_half_of_capacity(rig, name):
    rate = median(rounds(rig, name)["worker"].per_second) / 2
    with watched(rig) as (run, consumer):
        run.worker()
        values = warm_up(rig, run, consumer, name)[: int(rate * LOAD_SECONDS)]
        return _waits(rig, run, consumer, values, rate)


def latency(rig):
    for name in ("real", "quiet"):
        runs = [_at_half_of_capacity(rig, name) for _ in range(rig.repeats)]
        usual = Waits(*np.median(runs, axis=0))
        detail = (
            f"At {usual.rate:,.0f} a second; median {usual.middle:.0f} ms; "
            f"p99 {usual.tail_from_producer:.0f} ms without the wait for the feeder"
        )
        tails = figure([each.tail for each in runs], "{:.0f} ms")
        yield f"p99 from produce to verdict at half of capacity, {TITLES[name]}", "100 ms", *tails, detail
