"""How long verdicts take to begin, and to resume when a worker goes."""

import signal
import time

import orjson

from benchmarks.running import OTHER_CORE
from benchmarks.speed.verdicts import arrivals, watched
from benchmarks.tables import figure

PARTITIONS, FLOWS = 8, 200_000


def _first_verdict(rig):
    with watched(rig) as (run, consumer):
        rig.fill(run.topic, rig.records("quiet")[:100])
        worker = run.worker()
        return arrivals(run, consumer, 1)[0] - worker.started


def start_up(rig):
    yield "Start to first verdict", "", *figure([_first_verdict(rig) for _ in range(rig.repeats)], "{:.1f} s")


def _silence(rig, how):
    """From a signal to one of two workers, until a flow sent after it has its verdict on every partition."""
    flows, marker = rig.records("quiet")[:FLOWS], "Cmarker"
    with watched(rig, PARTITIONS) as (run, consumer):
        run.worker()
        leaver = run.worker(name="leaver", cores=OTHER_CORE)
        run.wait_until(lambda: len(run.detect.owners()) == 2)
        rig.fill(run.topic, flows, PARTITIONS)
        arrivals(run, consumer, len(flows))
        started, waiting = time.monotonic(), set(range(PARTITIONS))
        leaver.signal(how)
        if how == signal.SIGTERM:
            leaver.wait()
        run.processes.pop("leaver").close()
        rig.fill(
            run.topic, [orjson.dumps(orjson.loads(flows[-1]) | {"uid": marker})] * PARTITIONS, PARTITIONS
        )
        while waiting:
            waiting -= {
                each.partition() for each in consumer.consume(10_000, 0.02) if marker.encode() in each.value()
            }
            assert time.monotonic() - started < 120, "verdicts did not resume"
        return time.monotonic() - started


def hand_over(rig):
    for how, repeats in ((signal.SIGTERM, rig.repeats), (signal.SIGKILL, 1)):
        yield (
            f"Verdicts resume after {how.name}",
            "",
            *figure([_silence(rig, how) for _ in range(repeats)], "{:.1f} s"),
        )
