"""The Faust agents: what each stage does with a batch of its input.

The transaction loop consumes from Kafka, and puts each partition's batch on its stage's channel with
the task that holds that partition's state. It then commits the outbox and the batch's offsets together.
"""

from collections.abc import AsyncIterable, Mapping
from typing import Any

import faust
from faust.types import ChannelT

from streamids.worker.alert import ALERT, Alerting, read_summaries
from streamids.worker.control.client import DETECT, LABEL, PROFILE
from streamids.worker.delivery import Delivery, WorkThread
from streamids.worker.detect import Detect
from streamids.worker.labels.stage import Labelling
from streamids.worker.profiling.stage import Profiling, read_messages


def add_agents(
    app: faust.App, channels: Mapping[str, ChannelT[Any]], work: WorkThread, later: WorkThread
) -> None:
    """Detection has a thread to itself. The later stages share the other."""

    @app.agent(channels[DETECT], name=DETECT)
    async def detect(deliveries: AsyncIterable[Delivery[Detect]]) -> None:
        async for delivery in deliveries:
            with delivery as (task, batch, outbox):
                records = await work.run(task.stream.parse, batch.values)
                # Features, in chunks of 100. A chunk that the last batch left open comes first.
                windows = await work.run(task.stream.window, records)
                # The model scores each chunk before it trains on it.
                tested = await work.run(task.stream.test_then_train, windows)
                answers = await work.run(task.stream.answer, records, tested, batch.offsets)
                await work.run(task.publish, answers, batch, outbox)

    @app.agent(channels[PROFILE], name=PROFILE)
    async def profile(deliveries: AsyncIterable[Delivery[Profiling]]) -> None:
        """Searches run on the stage's ticks, and here only before the profiles forget something."""
        async for delivery in deliveries:
            with delivery as (task, batch, outbox):
                messages = await later.run(read_messages, batch)
                await later.run(task.take, messages, outbox)

    @app.agent(channels[ALERT], name=ALERT)
    async def alert(deliveries: AsyncIterable[Delivery[Alerting]]) -> None:
        """Alerts depend on the clock, so the stage's ticks publish them."""
        async for delivery in deliveries:
            with delivery as (task, batch, _):
                summaries = await later.run(read_summaries, batch)
                await later.run(task.group, summaries)

    @app.agent(channels[LABEL], name=LABEL)
    async def label(deliveries: AsyncIterable[Delivery[Labelling]]) -> None:
        """Finding a label's flows can take seconds, so the stage's ticks do it in the background."""
        async for delivery in deliveries:
            with delivery as (task, batch, _):
                task.enqueue(batch.offsets)
