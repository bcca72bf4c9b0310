"""How long things take, as a `read_committed` consumer of the verdicts sees them."""

import time
from contextlib import closing, contextmanager
from itertools import repeat
from statistics import median
from threading import Thread

import numpy as np
import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks.speed import throughput
from benchmarks.speed.rig import records
from streamids.worker.settings import WorkerSettings

WARM_FLOWS = 5000
LOAD_SECONDS = 6
# The feeder shares a core with the broker. Time that a flow spends waiting for it counts against the worker.
FEED_SECONDS = 0.02


@contextmanager
def watched(rig, partitions=1):
    """A run with an empty input topic, and a consumer of its verdicts."""
    with rig.run() as run:
        for name in ("flows", "verdicts"):
            run.deployment.create(name, partitions)
        settings = {"group.id": "benchmark", "enable.auto.commit": False, "fetch.queue.backoff.ms": 5}
        with closing(Consumer({"bootstrap.servers": rig.address, **settings})) as consumer:
            verdicts = run.deployment.topic("verdicts")
            consumer.assign(
                [TopicPartition(verdicts, number, OFFSET_BEGINNING) for number in range(partitions)]
            )
            yield run, run.deployment.topic("flows"), consumer


def arrivals(run, consumer, count):
    """When each of the next `count` verdicts could be read."""
    times, sizes = [], []
    while count > 0:
        if messages := consumer.consume(count, 0.005):
            times.append(time.monotonic())
            sizes.append(len(messages))
            count -= len(messages)
        assert run.processes[0].poll() is None, "the worker has stopped"
    return np.repeat(times, sizes)


def feed(rig, topic, values, due):
    sent = 0
    while sent < len(values):
        time.sleep(max(FEED_SECONDS, due[sent] - time.monotonic()))
        until = int(due.searchsorted(time.monotonic()))
        sent += len(list(map(rig.producer.produce, repeat(topic), values[sent:until])))
        rig.producer.poll(0)
    rig.producer.flush()


def latency(rig, repeats):
    """From the moment that a flow was due to be produced, so that a stalled producer hides nothing."""
    results = {"10 flows/s": [], "half of capacity": []}
    for _ in range(repeats):
        half = throughput.worker(rig, rig.topic("quiet")).per_second / 2
        with watched(rig) as (run, topic, consumer):
            run.worker(topic)
            rig.fill(topic, records("quiet")[:WARM_FLOWS])
            used = len(arrivals(run, consumer, WARM_FLOWS))
            for runs, rate in zip(results.values(), (10, half), strict=True):
                values = records("quiet")[used:][: int(rate * LOAD_SECONDS)]
                used += len(values)
                due = time.monotonic() + 0.1 + np.arange(len(values)) / rate
                feeder = Thread(target=feed, args=(rig, topic, values, due))
                feeder.start()
                waits = (arrivals(run, consumer, len(values)) - due) * 1000
                runs.append([rate, *np.percentile(waits, [50, 99])])
                feeder.join()
    for name, runs in results.items():
        rate, middle, tail = np.median(runs, axis=0)
        tails = f"{min(run[2] for run in runs):.0f} to {max(run[2] for run in runs):.0f}"
        measured = f"p99 {tail:.0f} ms ({tails}), median {middle:.0f} ms, at {rate:,.0f}/s"
        yield f"Produce to committed verdict at {name}", measured, "", "p99 under 250 ms"


def start_up(rig, repeats):
    seconds = []
    for _ in range(repeats + 1):
        with watched(rig) as (run, topic, consumer):
            rig.fill(topic, records("quiet")[:100])
            started = time.monotonic()
            run.worker(topic)
            seconds.append(arrivals(run, consumer, 1)[0] - started)
    # The first run fills the compilation cache.
    yield "Start to first verdict", f"{median(seconds[1:]):.1f} s", "", "under 3 s"


def longest_silence(rig, run, topic, consumer, disturb):
    """Of any partition, from a disturbance until a flow sent after it has its verdict on every one."""
    marker = b"C%d" % time.monotonic_ns()
    flow = orjson.dumps(orjson.loads(records("quiet")[-1]) | {"uid": marker.decode()})
    started = time.monotonic()
    disturb()
    waiting = set(run.deployment.partitions("flows"))
    rig.fill(topic, [flow] * len(waiting), len(waiting))
    while waiting:
        waiting -= {each.partition() for each in consumer.consume(10_000, 0.02) if marker in each.value()}
        assert time.monotonic() - started < 120, "verdicts did not resume"
    return time.monotonic() - started


def hand_over(rig, repeats):
    """Two workers with eight partitions; one of them goes, with 200,000 flows behind the pair."""
    session, flows = WorkerSettings().session_timeout, records("quiet")[:200_000]
    for how, target in (("terminate", 5), ("kill", session + 5)):
        seconds = []
        for _ in range(repeats if how == "terminate" else 1):
            with watched(rig, 8) as (run, topic, consumer):
                rig.fill(topic, flows[:8], 8)
                run.worker(topic)
                leaver = run.worker(topic, core=1)
                while not run.committed() or len(run.owners()) < 2:
                    time.sleep(0.2)
                rig.fill(topic, flows[8:], 8)
                arrivals(run, consumer, len(flows))

                def disturb(how=how, leaver=leaver):
                    getattr(leaver, how)()
                    leaver.wait()

                seconds.append(longest_silence(rig, run, topic, consumer, disturb))
                run.processes.remove(leaver)
        name = "SIGTERM" if how == "terminate" else "kill -9 (one run)"
        yield f"Verdicts resume after {name}", f"{median(seconds):.1f} s", "", f"within {target:.0f} s"
