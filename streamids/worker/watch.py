"""Tells, from the broker's offsets alone, when detection has stopped or has nothing to look at."""

from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from streamids.kafka.batches import Partition
from streamids.kafka.group import Group

# A rebalance leaves partitions without an owner for a moment.
UNREAD_SECONDS = 10
STALLED_SECONDS = 45
BEHIND_SECONDS = 120
QUIET_SECONDS = 600


class Trouble(NamedTuple):
    kind: Literal["no-worker", "unread", "stalled", "behind", "no-traffic"]
    text: str
    """What is wrong, and what to do."""


class Watch:
    def __init__(self) -> None:
        self.group: Group | None = None
        self._now = self._began = 0.0
        self._owned_at: dict[Partition, float] = {}
        self._progress_at: dict[Partition, float] = {}
        self._arrival_at: dict[str, float] = {}
        self._earlier: deque[tuple[float, Group]] = deque()

    def update(self, group: Group, now: float) -> None:
        for partition, position in group.partitions.items():
            before = self.group.partitions.get(partition) if self.group else None
            if not before or position.assigned:
                self._owned_at[partition] = now
            if not before or not before.lag or not before.assigned or position.done != before.done:
                self._progress_at[partition] = now
            if not before or position.end != before.end:
                self._arrival_at[partition.topic] = now
        self.group, self._now, self._began = group, now, self._began or now
        self._earlier.append((now, group))
        while len(self._earlier) > 1 and self._earlier[1][0] <= now - BEHIND_SECONDS:
            self._earlier.popleft()

    def troubles(self, judged_at: dict[str, float] | None = None) -> list[Trouble]:
        """As of the last update. `judged_at` dates each topic's last flow from before the watch began."""
        if self.group is None:
            return []
        return [*self._of_workers(self.group), *self._of_traffic(self.group, judged_at or {})]

    def is_stalled(self, partition: Partition) -> bool:
        return self._now - self._progress_at[partition] >= STALLED_SECONDS

    def _of_workers(self, group: Group) -> Iterator[Trouble]:
        def waiting(partitions: list[Partition]) -> str:
            return f"Messages waiting: {sum(group.partitions[each].lag for each in partitions):,}."

        then, earlier = self._earlier[0]
        behind = [
            each
            for each, position in group.partitions.items()
            if each in earlier.partitions and position.done < min(earlier.partitions[each].end, position.end)
        ]
        if not group.workers:
            said = f"No worker is running, so nothing is being detected. {waiting([*group.partitions])}"
            yield Trouble("no-worker", f"{said} Start `streamids worker`.")
        elif unread := [at for at in group.partitions if self._now - self._owned_at[at] >= UNREAD_SECONDS]:
            said = f"No worker reads {unread[0].topic}. {waiting(unread)}"
            yield Trouble("unread", f"{said} Start one with that --topic.")
        elif stalled := list(filter(self.is_stalled, group.partitions)):
            said = f"Detection has stalled on {stalled[0]}. {waiting(stalled)}"
            yield Trouble("stalled", f"{said} Look at the worker's log.")
        elif behind and self._now - then >= BEHIND_SECONDS:
            said = f"Detection is over {BEHIND_SECONDS // 60} minutes behind. {waiting(behind)}"
            yield Trouble("behind", f"{said} If that does not fall, add partitions and workers.")

    def _of_traffic(self, group: Group, judged_at: dict[str, float]) -> Iterator[Trouble]:
        for topic in dict.fromkeys(partition.topic for partition in group.partitions):
            positions = [position for each, position in group.partitions.items() if each.topic == topic]
            quiet = self._now - self._arrival_at[topic]
            if not any(position.lag for position in positions) and self._began == self._arrival_at[topic]:
                quiet = max(quiet, self._now - judged_at.get(topic, self._now))
            if not any(position.end for position in positions):
                said = f"No traffic has arrived on {topic}."
                yield Trouble("no-traffic", f"{said} Point a sensor at it, or try `streamids replay FILE`.")
            elif quiet >= QUIET_SECONDS:
                said = f"No traffic has arrived on {topic} for {quiet // 60:,.0f} minutes."
                yield Trouble("no-traffic", f"{said} Check the sensor and its shipper.")
