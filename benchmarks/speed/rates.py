"""One run's records a second, from a topic that holds them all at the start."""

import time
from typing import NamedTuple

# A peer's cost is the same for every record, so a few batches give its rate.
PEER_SECONDS = {"quix_river": 4, "stock_faust": 15}


class Speed(NamedTuple):
    per_second: float
    """Wall time, from a fifth of the input until the last of it is committed."""
    per_cpu_second: float
    """From being given partitions to the end, so a worker's last search, alerts and snapshots count."""
    with_start_up: float
    peak_memory: int


def _measure(run, process, count, seconds=float("inf"), *, ends):
    readings = [0.0, 0.0]

    def has_partitions():
        readings.append(process.cpu)
        return run.detect.owners()

    run.wait_until(has_partitions)
    # It had none when asked after this reading.
    start_up, commits = readings[-2], [(time.monotonic(), 0)]

    def is_done():
        if (done := run.detect.committed()) > commits[-1][1]:
            commits.append((time.monotonic(), done))
        return done >= count or (commits[1:] and commits[-1][0] - commits[1][0] >= seconds)

    run.wait_until(is_done)
    if ends:
        process.wait()
    cpu, (ended, done) = process.cpu, commits[-1]
    began, skipped = next((each for each in commits[:-1] if each[1] >= done / 5), commits[0])
    return Speed((done - skipped) / (ended - began), done / (cpu - start_up), done / cpu, process.peak_memory)


def worker(rig, name, *options, partitions=1):
    topic, count = rig.topic(name, partitions)
    with rig.run(topic) as run:
        return _measure(run, run.worker("--until-end", *options), count, ends=True)


def peer(rig, name, module):
    topic, count = rig.topic(name)
    with rig.run(topic) as run:
        return _measure(run, run.peer(module), count, PEER_SECONDS.get(module, float("inf")), ends=False)
