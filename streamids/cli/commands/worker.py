"""`streamids worker`."""

import logging
import os
import signal
import sys

import click
from pydantic import Field

from streamids.cli.options import with_settings
from streamids.errors import StreamidsError
from streamids.worker.monitoring.logs import start_log
from streamids.worker.monitoring.settings import MonitoringSettings
from streamids.worker.settings import WorkerSettings


class MonitoredWorkerSettings(WorkerSettings):
    monitoring: MonitoringSettings = Field(default_factory=MonitoringSettings)


@click.command()
@with_settings(MonitoredWorkerSettings)
def command(settings: MonitoredWorkerSettings) -> None:
    """Read flows from Kafka; publish verdicts, alerts and metrics, exactly once."""
    # Until the worker has started there is nothing to commit, and an exception could abort JAX's import.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    start_log(settings.monitoring)

    from streamids.worker.preparation import prepare

    prepared = prepare(settings)

    from streamids.worker.monitoring.server import Monitor
    from streamids.worker.run import run_worker
    from streamids.worker.status import WorkerStatus

    status = WorkerStatus()
    try:
        run_worker(settings, prepared, status, [Monitor(settings.monitoring, status)])
    except StreamidsError as error:
        if settings.monitoring.log_format == "text":
            raise
        logging.getLogger("streamids").error("%s", error)
        sys.exit(1)
