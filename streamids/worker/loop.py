"""The transaction loop: runs one session after another, and reconnects when one fails."""

import asyncio
import gc
import logging
import time
import uuid
from contextlib import ExitStack, suppress

from streamids.errors import StreamidsError
from streamids.formats.codecs.errors import RegistryDownError
from streamids.kafka.clients import check_reachable
from streamids.kafka.interruptions import InterruptionError
from streamids.worker.delivery import WorkThread
from streamids.worker.end_offsets import EndOffsets
from streamids.worker.labels.catch_up import LabelCatchUp
from streamids.worker.rounds import Channels, Rounds
from streamids.worker.session import InputGoneError, Session
from streamids.worker.settings import WorkerSettings
from streamids.worker.stages import Stages
from streamids.worker.status import WorkerStatus

log = logging.getLogger(__name__)

# So many failures in a row, with Kafka in reach and nothing achieved in between, will not pass.
MOST_FAILURES = 15
_SETTLED_SECONDS = 120.0


class TransactionLoop:
    def __init__(self, settings: WorkerSettings, status: WorkerStatus) -> None:
        self.stages = Stages(settings, status)
        self.work = WorkThread("detect")
        self.later_work = WorkThread("later")
        self.stopping = False
        self.until_end = settings.until_end
        self._settings, self._status = settings, status
        self._transactional_id = settings.kafka.topic(f"worker.{uuid.uuid4().hex}")
        self._ends: EndOffsets | None = None
        self._rounds: Rounds | None = None

    async def run(self, channels: Channels) -> None:
        failures, gone_since = 0, None
        while not self.stopping:
            started, self._rounds = time.monotonic(), None
            cleanup, outage = ExitStack(), None
            try:
                await self._run_session(channels, cleanup)
                return
            except RegistryDownError as down:
                log.warning("%s. Input waits until it answers.", str(outage := down).rstrip("."))
            except InputGoneError as gone:
                if gone_since is None:
                    gone_since = started
                    log.warning("%s. Waiting for it.", gone)
                if started - gone_since > self._settings.broker_patience:
                    raise
                self._status.last_progress = time.monotonic()
                await asyncio.sleep(1)
            except InterruptionError as interruption:
                gone_since = None
                lasted = time.monotonic() - started > _SETTLED_SECONDS
                has_worked = self._rounds and self._rounds.worked_before_failing
                failures = 1 if lasted or has_worked else failures + 1
                if failures >= MOST_FAILURES:
                    raise
                log.warning("%s. Going back to the last commit.", str(interruption).rstrip("."))
                self._status.count(interruptions=1)
            finally:
                self._status.ready = False
                await self.work.run(cleanup.close)
            if outage:
                await self._wait_for_registry(outage)
            if await self._wait_for_kafka():
                failures = 0
            await asyncio.sleep(min(0.1 * 2**failures, 3))

    async def _run_session(self, channels: Channels, cleanup: ExitStack) -> None:
        session, labels = await self.work.run(self._open, cleanup)
        rounds = self._rounds = Rounds(
            session, channels, self.stages.poll_control, self.work, self.later_work
        )
        while not self.stopping and await self.work.run(labels.holds_flows):
            await rounds.later_stages(self._settings.commit_interval)
        await rounds.side_by_side(until=lambda: self.stopping or self.until_end)
        while not self.stopping:
            # New ends wait for the next round, so that the other workers hear of them before a final tick.
            ends = self._ends
            self._ends = ends or await self.work.run(EndOffsets, self._settings.kafka, session)
            self._ends.announce(session)
            if await rounds.in_step(ends):
                break
        await self.work.run(session.detection.save_all)
        await self.work.run(session.later.save_all)

    def _open(self, cleanup: ExitStack) -> tuple[Session, LabelCatchUp]:
        gc.collect()  # the last session's clients and models are in reference cycles
        self.stages.connect(cleanup)
        session = Session(self._settings, self.stages.all, self._status, self._transactional_id, cleanup)
        if self._ends and self._ends.topic_ids != session.topic_ids:
            self._ends = None
        return session, LabelCatchUp(self._settings.kafka, session, self.stages.catch_up_on_control)

    async def _wait_for_registry(self, outage: RegistryDownError) -> None:
        while not self.stopping:
            with suppress(RegistryDownError):
                await self.work.run(outage.retry)
                return
            self._status.last_progress = time.monotonic()
            await asyncio.sleep(1)

    async def _wait_for_kafka(self) -> bool:
        """Return whether it was out of reach."""
        deadline, warned = time.monotonic() + self._settings.broker_patience, ""
        while not self.stopping:
            try:
                await self.work.run(check_reachable, self._settings.kafka)
                break
            except StreamidsError as problem:
                if time.monotonic() > deadline:
                    raise
                if str(problem) != warned:
                    log.warning("%s. Trying again.", (warned := str(problem)).rstrip("."))
                self._status.last_progress = time.monotonic()
                await asyncio.sleep(0.5)
        return bool(warned)
