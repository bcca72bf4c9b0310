"""The Faust app. Faust runs the agents and services; confluent-kafka does all the Kafka I/O.

Faust's own Kafka layer handles one record at a time, and can acknowledge records whose processing
failed, so it is switched off, along with the web server and the tables that rest on it.
"""

import asyncio
from collections.abc import Sequence

import faust
import mode
from faust.app.base import BootStrategy

from streamids.worker.agents import add_agents
from streamids.worker.loop import TransactionLoop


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
    channels = {stage.name: app.channel(maxsize=1) for stage in transactions.stages.all}
    add_agents(app, channels, transactions.work, transactions.later_work)
    for service in services:
        app.add_dependency(service)
    try:
        await app.start()
        running = asyncio.ensure_future(transactions.run(channels))
        # An agent or a service that crashes takes the app with it.
        crashed = asyncio.ensure_future(app.wait_until_stopped())
        await asyncio.wait([running, crashed], return_when=asyncio.FIRST_COMPLETED)
        if app.crash_reason:
            raise app.crash_reason
        await running
    finally:
        await app.stop()
