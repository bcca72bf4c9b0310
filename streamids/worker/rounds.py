"""A session's rounds: poll, hand each stage's input to its agent, commit."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from faust.types import ChannelT

from streamids.kafka.source import Polled
from streamids.worker.commit_group import CommitGroup
from streamids.worker.delivery import Delivery, WorkThread
from streamids.worker.end_offsets import EndOffsets
from streamids.worker.member import Member
from streamids.worker.session import Session

Channels = Mapping[str, ChannelT[Any]]

TICK_SECONDS = 0.25


class Rounds:
    def __init__(
        self,
        session: Session,
        channels: Channels,
        poll_control: Callable[[], None],
        work: WorkThread,
        later_work: WorkThread,
    ) -> None:
        self._session, self._channels = session, channels
        self._poll_control, self._work, self._later_work = poll_control, work, later_work
        self._next_tick = 0.0
        self._turn = asyncio.Lock()
        self.worked_before_failing = False

    async def side_by_side(self, until: Callable[[], bool]) -> None:
        """Detection and the later stages each go at their own pace. A failure of either ends both."""
        failures: list[Exception] = []

        async def repeat(one_round: Callable[[], Awaitable[None]]) -> None:
            try:
                while not (failures or until()):
                    await one_round()
            except Exception as failure:
                failures.append(failure)

        await asyncio.gather(repeat(self._detection), repeat(self.later_stages))
        if failures:
            raise failures[0]

    async def later_stages(self, interval: float = TICK_SECONDS) -> None:
        with self._blaming(self._session.later):
            polled = await self._later_work.run(self._session.poll_later, interval)
            async with self._turn:
                await self._process(self._session.later, self._later_work, polled, tick=True)

    async def in_step(self, ends: EndOffsets | None) -> bool:
        """One round of every stage, for `--until-end`. Return whether it was the last."""
        session = self._session
        with self._blaming(session.detection, session.later):
            flows, tick = await self._work.run(self._gather_flows, False)
            others = await self._work.run(session.poll_later, 0)
            finishing = await self._work.run(ends.advance, session) if ends and (tick or not flows[0]) else ()
            if finishing:
                await self._work.run(self._poll_control)
            tick |= bool(finishing)
            await self._process(session.detection, self._work, flows, tick=tick, finishing=finishing)
            await self._process(session.later, self._later_work, others, tick=tick, finishing=finishing)
        return bool(finishing and ends and ends.are_reached)

    async def _detection(self) -> None:
        with self._blaming(self._session.detection):
            polled, tick = await self._work.run(self._gather_flows, True)
            # A worker that is behind takes turns with the later stages, so that it cannot outrun them.
            async with self._turn if self._session.is_behind else nullcontext():
                await self._process(self._session.detection, self._work, polled, tick=tick)

    def _gather_flows(self, is_patient: bool) -> tuple[list[Polled], bool]:
        """The input, and whether a tick is due. With `is_patient`, wait for one or the other."""
        while True:
            polled = self._session.poll_flows(is_patient=is_patient)
            if tick := time.monotonic() >= self._next_tick:
                self._next_tick = time.monotonic() + TICK_SECONDS
                self._poll_control()
            if tick or any(polled) or not is_patient:
                return polled, tick

    async def _process(
        self,
        group: CommitGroup,
        work: WorkThread,
        polled: list[Polled],
        *,
        tick: bool,
        finishing: Sequence[Member] = (),
    ) -> None:
        def steps() -> Iterator[tuple[str, Delivery[Any]]]:
            outbox = group.new_outbox()
            for member, given in zip(group.members, polled, strict=True):
                for delivery in member.work(given, outbox, tick=tick, final=member in finishing):
                    yield member.stage.name, delivery
            group.commit(outbox, polled if group is self._session.detection else ())

        remaining = steps()
        while step := await work.run(lambda: next(remaining, None)):
            stage, delivery = step
            await self._channels[stage].put(delivery)  # type: ignore[arg-type]  # streams pass on what is no event
            with suppress(Exception):  # the next step raises it
                await asyncio.wrap_future(delivery.done)

    @contextmanager
    def _blaming(self, *groups: CommitGroup) -> Iterator[None]:
        """One group's progress must not hide that the other fails every time."""
        try:
            yield
        except Exception:
            self.worked_before_failing = any(group.has_worked for group in groups)
            raise
