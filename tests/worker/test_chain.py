"""`--until-end` through a chain of stages, each of which holds its output back until its final tick."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest

from streamids.kafka import topics
from streamids.kafka.snapshots import Saved
from streamids.worker.app import run_app
from streamids.worker.loop import TransactionLoop
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage
from streamids.worker.status import WorkerStatus
from tests.apache_kafka.deployment import wait_for


class Sum:
    def __init__(self, output, _source, before_output=lambda: None):
        self.output, self.total, self.before_output = output, 0, before_output

    def tick(self, outbox, final):
        if not (final and self.total):
            return False
        self.before_output()
        outbox.send(self.output, self.total)
        self.total = 0
        return True

    def dump(self):
        return Saved(b"", {}, {f"total {self.total}": b"%d" % self.total})

    def restore(self, saved):
        (self.total,) = map(int, saved.segments.values())

    def status(self):
        return {}


@pytest.fixture(autouse=True)
def adding_agents(monkeypatch):
    async def add(deliveries):
        async for delivery in deliveries:
            with delivery as (task, batch, _):
                task.total += sum(map(int, batch.values))

    def add_agents(app, channels, *_threads):
        for name, channel in channels.items():
            app.agent(channel, name=name)(add)

    monkeypatch.setattr("streamids.worker.app.add_agents", add_agents)


def chain_worker(deployment, together, **options):
    def dawdle():
        together.wait(180)
        if not status.partitions["second"]:
            time.sleep(1)  # time for the other worker to go wrong

    status = WorkerStatus()
    loop = TransactionLoop(WorkerSettings(kafka=deployment.settings, **options), status)
    names = map(deployment.topic, (topics.FLOWS, topics.ACTIVITY, topics.SUMMARIES, topics.ALERTS))
    flows, activity, summaries, alerts = names
    loop.stages.all[:-1] = [
        Stage("first", deployment.topic("first"), (flows,), partial(Sum, activity, before_output=dawdle)),
        Stage("second", deployment.topic("second"), (activity,), partial(Sum, summaries), is_internal=True),
        Stage("third", deployment.topic("third"), (summaries,), partial(Sum, alerts), is_internal=True),
    ]
    return loop, status


def run(loop):
    asyncio.run(run_app("chain", loop, []))


def fill(deployment):
    topics.ensure_topics(deployment.settings, 4)
    for partition in range(4):
        deployment.produce("flows", range(10), partition)


def test_each_stage_ends_after_the_final_tick_of_the_one_before(deployment):
    fill(deployment)
    run(chain_worker(deployment, Barrier(1), until_end=True)[0])
    assert deployment.read("alerts") == [180]


def test_a_worker_waits_for_the_final_ticks_of_another(deployment):
    fill(deployment)
    together = Barrier(2)
    loops, statuses = zip(chain_worker(deployment, together), chain_worker(deployment, together), strict=True)
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(run, loop) for loop in loops]
        try:
            wait_for(lambda: all(len(status.partitions.get("first", ())) == 2 for status in statuses), 180)
            for loop in loops:
                loop.until_end = True
            for each in runs:
                each.result(180)
        finally:
            for loop in loops:
                loop.stopping = True
    assert deployment.read("alerts") == [180]
