"""Which behaviour of the sensors' clocks is a fault, and how to tell the user."""

from enum import IntEnum
from typing import TypedDict

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.features.frozen_time import Repeats
from streamids.features.sequence import first_least, row_at
from streamids.features.ticks import HOUR, MINUTE, in_ticks

_LEAST_FLOWS = 100
# Sensors write a few connections only when they have been idle for an hour or so.
_LONGEST_TIMEOUT_MINUTES = 120
_MOST_TIMED_OUT = 0.2
# A shorter silence can be a holiday.
_LONGEST_SILENCE_MINUTES = 14 * 24 * 60
_FROZEN_FLOWS, _FROZEN_TICKS = 300, in_ticks(15 * MINUTE)
_SHOWN_FOR_FLOWS = 10_000


class Fault(IntEnum):
    NONE = 0
    JUMP = 1
    DISAGREEMENT = 2
    FROZEN = 3


class ClockFault(TypedDict):
    kind: str
    message: str


def fault_of(
    jumped: jax.Array, own: jax.Array, flows: jax.Array, idle: jax.Array, minute: jax.Array, repeats: Repeats
) -> tuple[jax.Array, jax.Array]:
    """A flow's fault, and its size in minutes. `flows`, `idle` and `minute` have an entry for each clock."""
    others = jnp.where((jnp.arange(len(flows)) != own) & (idle < in_ticks(HOUR)), flows, 0)
    apart = row_at(minute, own) - row_at(minute, first_least(-others))
    fewer, more = row_at(flows, own), others.max()
    timeouts = (apart < 0) & (apart > -_LONGEST_TIMEOUT_MINUTES) & (fewer < _MOST_TIMED_OUT * more)
    disagree = (fewer >= _LEAST_FLOWS) & (fewer <= more) & ~timeouts
    frozen = (repeats.flows >= _FROZEN_FLOWS) & (repeats.estimate >= _FROZEN_TICKS)
    jump = (jumped > _LONGEST_SILENCE_MINUTES) | (jumped < -_LONGEST_TIMEOUT_MINUTES)
    fault = jnp.where(frozen, Fault.FROZEN, jnp.where(disagree, Fault.DISAGREEMENT, jump * Fault.JUMP))
    return fault, jnp.where(disagree, apart, jumped)


class ClockMonitor:
    """The faults among the latest flows. It is not stored: a fault that lasts soon shows again."""

    def __init__(self) -> None:
        self.seen: dict[str, str] = {}
        """The latest message for each kind of fault since this process began."""
        self._latest: dict[Fault, int] = {}
        self._flows = 0

    def observe(self, faults: NDArray[np.int32], minutes: NDArray[np.int32]) -> None:
        for fault in map(Fault, np.unique(faults[faults > 0]).tolist()):
            last = int(np.flatnonzero(faults == fault)[-1])
            # The first flows follow a baseline or a snapshot, which may be of any age.
            if fault != Fault.JUMP or self._flows + last >= _LEAST_FLOWS:
                self._latest[fault] = self._flows + last
                self.seen[fault.name.lower()] = _message(fault, int(minutes[last]))
        self._flows += len(faults)

    @property
    def current(self) -> ClockFault | None:
        recent = [fault for fault, flow in self._latest.items() if self._flows - flow <= _SHOWN_FOR_FLOWS]
        if not recent:
            return None
        kind = max(recent).name.lower()
        return {"kind": kind, "message": self.seen[kind]}


def _message(fault: Fault, minutes: int) -> str:
    if fault == Fault.FROZEN:
        return "a sensor's clock seems to have stopped: flow after flow has the same start time"
    size, way = _span(abs(minutes)), "ahead" if minutes > 0 else "back"
    if fault == Fault.JUMP:
        return f"flow times jumped {way} by {size}: a clock is wrong, or logs are missing or out of order"
    return f"flows arrive together with times {size} apart: a sensor's clock is wrong, or it lags"


def _span(minutes: int) -> str:
    if minutes < 120:
        return f"{minutes} minutes"
    return f"{round(minutes / 60)} hours" if minutes < 72 * 60 else f"{round(minutes / 1440):,} days"
