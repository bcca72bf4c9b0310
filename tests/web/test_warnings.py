"""Warnings that take minutes to come, in Chromium on Apache Kafka. The console's clock is put forward."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import closing
from types import SimpleNamespace

import pytest
from confluent_kafka import Consumer, TopicPartition
from playwright.sync_api import expect

from streamids.web import feed
from streamids.web.picture import Picture
from streamids.web.server import serving
from streamids.web.settings import ConsoleSettings
from tests.apache_kafka.deployment import wait_for


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(ahead=0, time=lambda: time.time() + clock.ahead, monotonic=time.monotonic)
    monkeypatch.setattr(feed, "time", clock)
    return clock


@pytest.fixture
def address(deployment, clock):
    """Of a console in this process."""
    picture, started, stop = Picture(), Future(), threading.Event()

    async def serve():
        async with serving(ConsoleSettings(kafka=deployment.settings, port=0), picture) as address:
            started.set_result(address)
            await asyncio.to_thread(stop.wait)

    with feed.following(deployment.settings, picture):
        threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()
        yield started.result(60)
        stop.set()


def test_a_worker_that_is_stuck_or_slow_is_reported_until_it_catches_up(deployment, clock, address, page):
    deployment.create("flows")
    deployment.produce("flows", [b"{}"] * 100)
    topic, problem = deployment.topic("flows"), page.locator("#problem")
    state = page.locator("#partition-table .badge")
    group = {"bootstrap.servers": deployment.address, "group.id": deployment.prefix}
    with closing(Consumer(group | {"enable.auto.commit": False})) as worker:

        def reach(offset):
            worker.commit(offsets=[TopicPartition(topic, 0, offset)], asynchronous=False)
            expect(page.locator("#totals")).to_contain_text(f"Lag{100 - offset}Rejected")

        worker.subscribe([topic])
        wait_for(lambda: worker.poll(0.1) or worker.assignment())
        page.goto(f"{address}#health")
        reach(10)
        expect(problem).not_to_contain_text("Detection")

        clock.ahead += 50
        expect(problem).to_contain_text("Detection has stalled on")
        expect(problem).to_contain_text("Messages waiting: 90.")
        expect(state).to_have_text("stalled")

        clock.ahead += 80
        reach(20)
        expect(problem).to_contain_text("Detection is over 2 minutes behind. Messages waiting: 80.")
        expect(state).not_to_have_text("stalled")

        reach(100)
        expect(problem).not_to_contain_text("Detection")
