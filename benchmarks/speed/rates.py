"""One run's records a second, from a topic that holds them all at the start."""

import time
from typing import NamedTuple

# A peer's cost is the same for every record, so a few batches give its rate.
PEER_SECONDS = {"quix_river": 3, "stock_faust": 15}


class Speed(NamedTuple):
    per_second: float
    """Wall time, from a fifth of the input until it is all committed, by the profile stage too."""
    while_streaming: float
    """For each CPU second of that same span."""
    per_cpu_second: float
    """From being given partitions to the end, so a worker's last search, alerts and snapshots count."""
    with_start_up: float
    peak_memory: int


class Commit(NamedTuple):
    time: float
    done: int
    cpu: float


def _follow(run, process, count, seconds=float("inf")):
    """When it was given partitions, and each commit until `count` records are done or they span `seconds`."""
    readings = [0.0]

    def has_partitions():
        readings.append(process.cpu)
        return run.detect.owners()

    def is_done():
        if (done := run.detect.committed()) > commits[-1].done:
            commits.append(Commit(time.monotonic(), done, process.cpu))
        return done >= count or (commits[1:] and commits[-1].time - commits[1].time >= seconds)

    run.wait_until(has_partitions)
    # It had none yet when it was asked after this reading.
    commits = [Commit(time.monotonic(), 0, readings[-2])]
    run.wait_until(is_done)
    return commits


def _speed(process, commits):
    last, cpu = commits[-1], process.cpu
    first = next((each for each in commits[:-1] if each.done >= last.done / 5), commits[0])
    # A trial's last batch can take less than a tick of the CPU clock.
    spans = last.time - first.time, max(last.cpu - first.cpu, 0.01)
    steady = ((last.done - first.done) / span for span in spans)
    return Speed(*steady, last.done / (cpu - commits[0].cpu), last.done / cpu, process.peak_memory)


def worker(rig, name, *options, partitions=1):
    topic, count = rig.topic(name, partitions)
    with rig.run(topic) as run:
        commits = _follow(run, process := run.worker(*options), count)
        # It has a transaction of its own, so it could fall behind unseen.
        run.catch_up("profile")
        commits[-1] = Commit(time.monotonic(), count, process.cpu)
        run.finish()
        return _speed(process, commits)


def peer(rig, name, module):
    topic, count = rig.topic(name)
    with rig.run(topic) as run:
        process = run.peer(module)
        return _speed(process, _follow(run, process, count, PEER_SECONDS.get(module, float("inf"))))
