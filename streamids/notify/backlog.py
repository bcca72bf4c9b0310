"""What one destination has yet to be told, and whether singly or in a digest."""

import math
from collections import deque
from dataclasses import dataclass

from streamids.alerts.assessment import SEVERITIES
from streamids.notify.notices import Alert

STORM_ALERTS, STORM_SECONDS = 20, 300
DIGEST_SECONDS = 30
LARGEST_DIGEST = 500


@dataclass
class Owed:
    alert: Alert
    partition: int
    offset: int
    """Where the alert first had this severity: a restart must read from there."""
    refusals: int = 0


class Backlog:
    def __init__(self, min_severity: str, told: dict[str, str]) -> None:
        """`told` has the highest severity told of each alert, by id."""
        self._least, self._told = SEVERITIES[min_severity], told
        self._owed: dict[tuple[str, str], Owed] = {}
        self._sent_at: deque[float] = deque(maxlen=STORM_ALERTS)

    def __len__(self) -> int:
        return len(self._owed)

    @property
    def is_full(self) -> bool:
        return len(self._owed) >= LARGEST_DIGEST

    def add(self, alert: Alert, partition: int, offset: int) -> None:
        name, severity = alert["id"], alert["severity"]
        known = [self._told.get(name), *(each for each in SEVERITIES if (name, each) in self._owed)]
        if alert["ended"]:
            self._drop(name, up_to="critical")
        elif (name, severity) in self._owed:
            self._owed[name, severity].alert = alert
        elif SEVERITIES[severity] >= self._least and all(
            SEVERITIES[severity] > SEVERITIES[each] for each in known if each
        ):
            self._owed[name, severity] = Owed(alert, partition, offset)

    def due(self, now: float, hurry: bool = False) -> list[Owed]:
        """What the next message should tell of: nothing, one alert, or in a storm all of them."""
        recent = sum(now - then < STORM_SECONDS for then in self._sent_at)
        fresh = [owed for owed in self._owed.values() if not owed.refusals]
        if fresh and recent + len(fresh) <= STORM_ALERTS:
            return fresh[:1]
        if fresh and (hurry or self.is_full or now - max(self._sent_at, default=-math.inf) >= DIGEST_SECONDS):
            # An alert's later entries are of higher severity.
            return list({owed.alert["id"]: owed for owed in fresh}.values())
        # What was refused goes last and alone, so that it holds up nothing else.
        refused = (owed for owed in self._owed.values() if owed.refusals)
        return sorted(refused, key=lambda owed: owed.refusals)[:1]

    def settle(self, sent: list[Owed], now: float) -> None:
        for owed in sent:
            name, severity = owed.alert["id"], owed.alert["severity"]
            self._told[name] = severity
            self._drop(name, up_to=severity)
            self._sent_at.append(now)

    def restart_offsets(self, read: dict[int, int]) -> dict[int, int]:
        """Where to read from after a restart, given the offsets that come next now."""
        offsets = dict(read)
        for owed in self._owed.values():
            offsets[owed.partition] = min(offsets[owed.partition], owed.offset)
        return offsets

    def _drop(self, name: str, up_to: str) -> None:
        for severity, risk in SEVERITIES.items():
            if risk <= SEVERITIES[up_to]:
                self._owed.pop((name, severity), None)
