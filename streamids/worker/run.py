"""A worker's process, from loading the model to the exit."""

import asyncio
import atexit
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

import mode
import numpy as np
import orjson

from streamids import heap
from streamids.formats.codecs.errors import RegistryDownError
from streamids.formats.sensors import zeek
from streamids.pipeline.stream import Stream
from streamids.worker.app import run_app
from streamids.worker.loop import TransactionLoop
from streamids.worker.settings import WorkerSettings
from streamids.worker.status import WorkerStatus
from streamids.worker.watchdog import exit_if_frozen

log = logging.getLogger(__name__)

STOP_SECONDS = 7.0


def run_worker(
    settings: WorkerSettings,
    prepared: Future[list[bytes | None]],
    status: WorkerStatus,
    services: Sequence[mode.ServiceT],
) -> None:
    """Run until SIGTERM, SIGINT or `--until-end`. Call it from the main thread of a process of its own.

    SIGUSR1 has the effect of `--until-end`, for the input that is present at that moment.
    `services` start and stop with the Faust app, on an event loop that is never blocked.
    """
    # A commit needs Python's lock several times while the next batch is scored, and waits this long for it.
    sys.setswitchinterval(0.001)
    transactions = TransactionLoop(settings, status)
    signal.signal(signal.SIGUSR1, lambda *_: setattr(transactions, "until_end", True))
    _rehearse(settings, prepared.result())
    gc.collect()  # tracing leaves cycles
    # The libraries' objects live for ever, and walking them would hold up a transaction.
    gc.freeze()
    heap.give_back()
    asyncio.run(_serve(settings, transactions, services))
    totals = (status.counters[name] for name in ("verdicts", "rejected", "skipped"))
    log.info("Stopped after %d verdicts, %d rejects and %d skips", *totals)
    if transactions.stopping:
        # Taking JAX's objects apart can outlast the time allowed for stopping, and achieves nothing.
        atexit.register(os._exit, 0)


def _rehearse(settings: WorkerSettings, sample: list[bytes | None]) -> None:
    """Compile the model before joining the group, so that no partition waits for the compiler.

    The input's layout decides what is compiled. A bad `--model` or `--baseline` is refused here.
    """
    values = sample or [orjson.dumps(zeek.SENSOR.example)]
    with suppress(RegistryDownError):  # the transaction loop waits for it
        stream = Stream(settings.stream, "rehearsal", 0)
        stream.consume(values, np.arange(len(values)))
        stream.compile_explanations()


async def _serve(
    settings: WorkerSettings, transactions: TransactionLoop, services: Sequence[mode.ServiceT]
) -> None:
    def stop() -> None:
        log.info("Stopping")
        transactions.stopping = True
        deadline = threading.Timer(STOP_SECONDS, _abandon)
        deadline.daemon = True
        deadline.start()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    watchdog = asyncio.create_task(exit_if_frozen())
    await run_app(settings.kafka.prefix, transactions, services)
    watchdog.cancel()


def _abandon() -> None:
    """librdkafka's calls cannot be interrupted, and dying at any moment loses nothing."""
    log.warning("Could not finish in %.0f s. The next worker carries on from the last commit.", STOP_SECONDS)
    os._exit(0)
