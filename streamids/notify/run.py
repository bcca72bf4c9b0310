"""Starts a thread for each destination, and one that watches detection."""

import logging
import threading
from concurrent.futures import ALL_COMPLETED, FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack

from streamids.errors import StreamidsError
from streamids.kafka.clients import check_reachable
from streamids.kafka.reader import TopicReader
from streamids.kafka.topics import ALERTS, NOTIFIED, ensure_topics
from streamids.notify.delivery import Delivery
from streamids.notify.destinations import open_destinations
from streamids.notify.health import Health
from streamids.notify.ledger import Ledger, destination_key
from streamids.notify.settings import NotifySettings

log = logging.getLogger(__name__)


def run_notifier(settings: NotifySettings, until_end: bool, stop: threading.Event) -> None:
    kafka = settings.kafka
    destinations = open_destinations([url.get_secret_value() for url in settings.to])
    check_reachable(kafka)
    # A service may start before the first worker. For a single run, a missing topic is a wrong --prefix.
    if not until_end:
        ensure_topics(kafka, names=[ALERTS])
    with ExitStack() as stack:
        readers = [stack.enter_context(TopicReader(kafka, kafka.topic(ALERTS))) for _ in destinations]
        ensure_topics(kafka, names=[NOTIFIED])
        ledger, health = Ledger(kafka), Health(settings.stopped_seconds)
        threads = stack.enter_context(ThreadPoolExecutor(len(destinations) + 1))
        stack.callback(stop.set)
        jobs = [] if until_end else [threads.submit(health.follow, kafka, stop)]
        for (url, destination), reader in zip(destinations.items(), readers, strict=True):
            delivery = Delivery(settings, destination, destination_key(url, kafka.prefix), ledger, health)
            log.info("Telling %s of alerts from %s severity up", destination.name, settings.min_severity)
            jobs.append(threads.submit(delivery.run, reader, until_end, stop))
        wait(jobs, return_when=ALL_COMPLETED if until_end else FIRST_EXCEPTION)
    is_stored = ledger.flush()
    for job in jobs:
        job.result()
    if not is_stored:
        raise StreamidsError("Kafka did not store what was last told, so the next run may tell it again")
