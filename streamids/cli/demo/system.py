"""The whole system on the embedded broker: replay, worker, triage page and live view."""

import asyncio
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

import numpy as np

from streamids.cli.demo.conveyor import Conveyor
from streamids.cli.demo.view import View
from streamids.cli.demo.worker import child_worker
from streamids.cli.file_runs import Remarks
from streamids.cli.terminal import note
from streamids.errors import StreamidsError
from streamids.evaluation.summary import summarise
from streamids.formats.files import Messages
from streamids.kafka import topics
from streamids.kafka.embedded import embedded_broker
from streamids.kafka.pacing import Pacer
from streamids.kafka.reader import TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.web.feed import following
from streamids.web.feeds import add_all
from streamids.web.picture import Message, Picture
from streamids.web.server import serving
from streamids.web.settings import ConsoleSettings

_FIRST_LOT = 200


class Demo:
    def __init__(self, port: int, rate: float | None, stay: bool) -> None:
        self._port, self._rate, self._stay = port, rate, stay
        self._picture = Picture()
        self.view = View(self._picture)

    def run(
        self, batches: Iterable[Messages], worker_flags: Sequence[str], verdicts: IO[Any] | None
    ) -> tuple[Message, list[Message]]:
        """Return the summary and the alerts."""
        # Leaving by an exception stops the worker too.
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        with ExitStack() as stack:
            kafka = KafkaSettings(broker=stack.enter_context(embedded_broker()))
            topics.ensure_topics(kafka)
            worker = stack.enter_context(child_worker(kafka, worker_flags))
            stack.enter_context(following(kafka, self._picture))
            page = stack.enter_context(_page(ConsoleSettings(kafka=kafka, port=self._port), self._picture))
            note(f"The triage page is at {page}")
            stack.enter_context(self.view.shown())

            def while_waiting() -> None:
                worker.check()
                self.view.draw()

            reader = stack.enter_context(TopicReader(kafka, kafka.topic(topics.VERDICTS)))
            conveyor = Conveyor(kafka, reader, self._picture, verdicts, while_waiting)
            rejected, skipped = self._replay(batches, conveyor)
            if self._stay:
                note("The replay is done. The worker and the page run until Ctrl-C.")
                with suppress(KeyboardInterrupt):
                    while True:
                        conveyor.wait(0.25)
            worker.finish()
            conveyor.take(list(reader.to_end()))
            self._catch_up(kafka)
        alerts = self._picture.queue.every_alert()
        summary = summarise(self._picture.health.models(), alerts)
        for name, unsent in (("rejected", rejected), ("skipped", skipped), ("records", rejected + skipped)):
            summary[name] += unsent
        return summary, alerts

    def _replay(self, batches: Iterable[Messages], conveyor: Conveyor) -> tuple[int, int]:
        """Return how many rows were rejected and skipped before they became messages."""
        remarks, pacer, skipped = Remarks(), Pacer(), 0
        for batch in batches:
            remarks.add(batch.notes, batch.rejects)
            skipped += batch.skipped
            values = batch.values
            if values and not conveyor.writer.written:
                # The pace is kept from when the worker first answers.
                conveyor.send(values[:_FIRST_LOT])
                conveyor.drain()
                values = values[_FIRST_LOT:]
            due = (conveyor.writer.written + np.arange(len(values))) / (self._rate or np.inf)
            for run in pacer.release(due):
                conveyor.send(values[run])
        if not conveyor.writer.written:
            raise StreamidsError("no flow could be read")
        conveyor.drain()
        return remarks.rejected + conveyor.writer.too_large, skipped

    def _catch_up(self, kafka: KafkaSettings) -> None:
        """The page's threads may be a moment behind the worker's last words."""
        for name in (topics.ALERTS, topics.METRICS):
            with TopicReader(kafka, kafka.topic(name)) as reader, self._picture.lock:
                add_all(self._picture, name, reader.to_end())


@contextmanager
def _page(settings: ConsoleSettings, picture: Picture) -> Iterator[str]:
    loop, server = asyncio.new_event_loop(), serving(settings, picture)
    address = loop.run_until_complete(server.__aenter__())
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield address
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(server.__aexit__(None, None, None))
        loop.close()
