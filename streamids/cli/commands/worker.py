"""`streamids worker`."""

import logging
import signal
import sys

import click

from streamids.cli.options import with_settings
from streamids.worker.settings import WorkerSettings


@click.command()
@with_settings(WorkerSettings)
def command(settings: WorkerSettings) -> None:
    """Read flows from Kafka; publish verdicts, alerts and metrics, exactly once."""
    # Until the worker has started there is nothing to commit.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", force=True)
    logging.getLogger("streamids").setLevel(logging.INFO)

    from streamids.worker.run import run_worker
    from streamids.worker.status import WorkerStatus

    run_worker(settings, WorkerStatus())
