"""When a `read_committed` consumer gets a run's verdicts."""

import time
from contextlib import closing, contextmanager

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

_PATIENCE_SECONDS = 120


@contextmanager
def watched(rig, partitions=1):
    """A run with an empty input topic, and a consumer of its verdicts."""
    with rig.run(partitions=partitions) as run:
        run.deployment.create("verdicts", partitions)
        settings = {"group.id": "benchmark", "enable.auto.commit": False, "fetch.queue.backoff.ms": 5}
        with closing(Consumer({"bootstrap.servers": rig.address, **settings})) as consumer:
            verdicts = run.deployment.topic("verdicts")
            consumer.assign([TopicPartition(verdicts, each, OFFSET_BEGINNING) for each in range(partitions)])
            yield run, consumer


def arrivals(run, consumer, count):
    """When each of the next `count` verdicts could be read."""
    times, sizes, last = [], [], time.monotonic()
    while count > 0:
        if messages := consumer.consume(min(count, 100_000), 0.005):
            times.append(last := time.monotonic())
            sizes.append(len(messages))
            count -= len(messages)
        elif time.monotonic() - last > 1:
            assert run.check(), "the worker has ended"
            assert time.monotonic() - last < _PATIENCE_SECONDS, f"{count} verdicts never came"
    return np.repeat(times, sizes)
