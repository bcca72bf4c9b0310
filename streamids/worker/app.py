"""The Faust app. Faust runs the agents and services; confluent-kafka does all the Kafka I/O.

Faust's own Kafka layer handles one record at a time, and can acknowledge records whose processing
failed, so it is switched off, along with the web server and the tables that rest on it.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import faust
import mode
from faust.app.base import BootStrategy

from streamids.worker.loop import Agent, TransactionLoop


class _Job(NamedTuple):
    work: Callable[[], None]
    done: asyncio.Future[None]


class _AgentsOnly(BootStrategy):
    enable_kafka = False
    enable_web = False
    enable_sensors = False


class _App(faust.App):
    BootStrategy = _AgentsOnly
    mundane_level = "debug"

    # Faust's versions make a data directory, build a Kafka consumer and wait for tables.
    async def on_first_start(self) -> None:
        pass

    async def on_start(self) -> None:
        self.finalize()

    async def on_started(self) -> None:
        # Channels stay shut until Faust's own consumer has partitions, which it never will.
        self.flow_control.resume()

    async def on_stop(self) -> None:
        pass


async def run_app(name: str, transactions: TransactionLoop, services: Sequence[mode.ServiceT]) -> None:
    """Run until the transaction loop ends, and raise whatever ended it."""
    # The transport is never used, but Faust imports it, and its default one does not import.
    app = _App(name, broker="confluent://unused", agent_supervisor=mode.CrashingSupervisor)
    agents = {stage.name: _add_agent(app, stage.name, transactions) for stage in transactions.stages.all}
    for service in services:
        app.add_dependency(service)
    try:
        await app.start()
        running = asyncio.ensure_future(transactions.run(agents))
        # An agent or a service that crashes takes the app with it.
        crashed = asyncio.ensure_future(app.wait_until_stopped())
        await asyncio.wait([running, crashed], return_when=asyncio.FIRST_COMPLETED)
        if app.crash_reason:
            raise app.crash_reason
        await running
    finally:
        await app.stop()


def _add_agent(app: faust.App, name: str, transactions: TransactionLoop) -> Agent:
    """The agent takes a job at a time from its channel. Its failures go to whoever waits for the job."""
    channel = app.channel(maxsize=1)

    @app.agent(channel, name=name)
    async def agent(jobs: Any) -> None:
        async for job in jobs:
            try:
                job.done.set_result(await transactions.on_thread(job.work))
            except Exception as failure:
                job.done.set_exception(failure)

    async def submit(work: Callable[[], None]) -> None:
        job = _Job(work, asyncio.get_running_loop().create_future())
        await channel.put(job)  # type: ignore[arg-type]  # streams pass on what is not an event as it is
        await job.done

    return submit
