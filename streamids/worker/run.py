"""A worker's process, from the first connection to the exit."""

import asyncio
import atexit
import gc
import logging
import os
import signal
import threading
from collections.abc import Sequence

import mode

from streamids import heap
from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.clients import check_reachable
from streamids.kafka.clients import log as librdkafka_log
from streamids.kafka.topics import FLOWS, PLANS, ensure_topics, partition_counts
from streamids.worker.app import run_app
from streamids.worker.loop import TransactionLoop
from streamids.worker.rehearsal import rehearse
from streamids.worker.settings import WorkerSettings
from streamids.worker.status import WorkerStatus

log = logging.getLogger(__name__)

STOP_SECONDS = 7.0


def run_worker(
    settings: WorkerSettings, status: WorkerStatus, services: Sequence[mode.ServiceT] = ()
) -> None:
    """Run until SIGTERM, SIGINT or `--until-end`. Call it from the main thread of a process of its own.

    SIGUSR1 has the effect of `--until-end`, for the input that is present at that moment.
    `services` start and stop with the Faust app, on an event loop that is never blocked.
    """
    heap.share_between_threads()
    transactions = TransactionLoop(settings, status)
    signal.signal(signal.SIGUSR1, lambda *_: setattr(transactions, "until_end", True))
    librdkafka_log.addFilter(_is_news)
    check_reachable(settings.kafka)
    rehearse(settings, _prepare_topics(settings))
    # The libraries' objects live for ever, and walking them would hold up a transaction.
    gc.freeze()
    heap.give_back()
    asyncio.run(_serve(settings, transactions, services))
    totals = (status.counters[name] for name in ("verdicts", "rejected", "skipped"))
    log.info("Stopped after %d verdicts, %d rejects and %d skips", *totals)
    if transactions.stopping:
        # Taking JAX's objects apart can outlast the time allowed for stopping, and achieves nothing.
        atexit.register(os._exit, 0)


def _is_news(record: logging.LogRecord) -> bool:
    """librdkafka reports every try at a connection or a transaction. The loop says what failed, once."""
    return not record.getMessage().startswith(("TXNERR", "GETPID", "ADDOFFSETS", "FATAL", "FAIL"))


def _prepare_topics(settings: WorkerSettings) -> list[Partition]:
    """Create what is missing, and return the input's partitions."""
    kafka, counts = settings.kafka, partition_counts(settings.kafka)
    own = {kafka.topic(name): name for name in PLANS}
    for topic in settings.input_topics:
        if own.get(topic, FLOWS) != FLOWS:
            raise StreamidsError(f"--topic {topic} is one of streamids' own topics, not a topic of flows.")
        if topic not in counts and topic not in own:
            raise StreamidsError(f"There is no topic {topic}, or this account may not see it.")
    needed = [name for topic, name in own.items() if name != FLOWS or topic in settings.input_topics]
    widest = max(counts.get(topic, 1) for topic in settings.input_topics)
    if created := ensure_topics(kafka, widest, needed):
        log.info("Created %d topics under the prefix %s", len(created), kafka.prefix)
    return partitions_of(settings.input_topics, counts)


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
    await run_app(settings.kafka.prefix, transactions, services)


def _abandon() -> None:
    """librdkafka's calls cannot be interrupted, and dying at any moment loses nothing."""
    log.warning("Could not finish in %.0f s. The next worker carries on from the last commit.", STOP_SECONDS)
    os._exit(0)
