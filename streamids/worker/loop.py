"""The transaction loop: poll, hand each stage's input to its agent, commit; and reconnect when that fails."""

import asyncio
import logging
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from faust.types import ChannelT

from streamids.errors import StreamidsError
from streamids.formats.codecs.errors import RegistryDownError
from streamids.kafka.clients import check_reachable
from streamids.kafka.interruptions import InterruptionError
from streamids.kafka.source import Polled
from streamids.worker.delivery import Delivery, WorkThread
from streamids.worker.end_offsets import EndOffsets
from streamids.worker.labels.catch_up import LabelCatchUp
from streamids.worker.member import Member
from streamids.worker.session import InputGoneError, Session
from streamids.worker.settings import WorkerSettings
from streamids.worker.stages import Stages
from streamids.worker.status import WorkerStatus

log = logging.getLogger(__name__)

Channels = Mapping[str, ChannelT[Any]]

TICK_SECONDS = 0.25
# So many failures in a row, with Kafka in reach and nothing achieved in between, will not pass.
MOST_FAILURES = 15
_SETTLED_SECONDS = 120.0


class TransactionLoop:
    def __init__(self, settings: WorkerSettings, status: WorkerStatus) -> None:
        self.stages = Stages(settings, status)
        self.work = WorkThread()
        self.stopping = False
        self.until_end = settings.until_end
        self._settings, self._status = settings, status
        self._transactional_id = settings.kafka.topic(f"worker.{uuid.uuid4().hex}")
        self._ends: EndOffsets | None = None
        self._next_tick = 0.0

    async def run(self, channels: Channels) -> None:
        failures, gone_since = 0, None
        while not self.stopping:
            started, commits = time.monotonic(), self._status.counters["transactions"]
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
                failures = 1 if lasted or self._has_worked_since(commits) else failures + 1
                if failures >= MOST_FAILURES:
                    raise
                log.warning("%s. Going back to the last commit.", str(interruption).rstrip("."))
                self._status.counters["interruptions"] += 1
            finally:
                self._status.ready = False
                await self.work.run(cleanup.close)
            if outage:
                await self._wait_for_registry(outage)
            if await self._wait_for_kafka():
                failures = 0
            await asyncio.sleep(min(0.1 * 2**failures, 3))

    def _has_worked_since(self, commits: int) -> bool:
        """Taking over a stage's partitions can commit once, even if all real work fails."""
        return self._status.counters["transactions"] - commits > len(self.stages.all)

    async def _run_session(self, channels: Channels, cleanup: ExitStack) -> None:
        session, labels = await self.work.run(self._open, cleanup)
        while not self.stopping:
            polled, tick, finishing = await self.work.run(self._gather, session, labels)
            outbox = session.new_outbox()
            for member, given in zip(session.members, polled, strict=True):
                final = member in finishing
                if given or (member.held and (tick or final)):
                    await self._feed(
                        channels[member.stage.name], member.work(given, outbox, tick=tick, final=final)
                    )
            await self.work.run(session.commit, outbox)
            if finishing and self._ends and self._ends.are_reached:
                break
        await self.work.run(session.save_all)

    async def _feed(self, channel: ChannelT[Any], deliveries: Iterator[Delivery[Any]]) -> None:
        while delivery := await self.work.run(lambda: next(deliveries, None)):
            await channel.put(delivery)  # type: ignore[arg-type]  # streams pass on what is no event as it is
            with suppress(Exception):  # `deliveries` raises it
                await asyncio.wrap_future(delivery.done)

    def _open(self, cleanup: ExitStack) -> tuple[Session, LabelCatchUp]:
        self.stages.connect(cleanup)
        session = Session(self._settings, self.stages.all, self._status, self._transactional_id, cleanup)
        if self._ends and self._ends.topic_ids != session.topic_ids:
            self._ends = None
        return session, LabelCatchUp(self._settings.kafka, session, self.stages.catch_up_on_control)

    def _gather(self, session: Session, labels: LabelCatchUp) -> tuple[list[Polled], bool, Sequence[Member]]:
        """Wait for input or for the next tick. Return the input, whether to tick, and whose tick is final."""
        # New ends wait for the next round, so that the other workers hear of them before a final tick.
        ends = self._ends
        if self.until_end and ends is None:
            self._ends = EndOffsets(self._settings.kafka, session)
        if self._ends:
            self._ends.announce(session)
        while True:
            polled = session.poll(hold_flows=labels.holds_flows())
            tick = time.monotonic() >= self._next_tick
            if tick or any(polled) or self.stopping:
                break
        finishing = ends.advance(session) if ends and (tick or not polled[0]) else []
        if tick or finishing:
            self._next_tick = time.monotonic() + TICK_SECONDS
            self.stages.poll_control()
        return polled, tick or bool(finishing), finishing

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
