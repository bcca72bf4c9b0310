"""Gives alerts their ids, so that an id's revisions only ever rise.

The model's alerts never use an id twice. A finding's id follows from its key, so one that comes
back after it was dropped carries on from the revision that it had reached.
"""

from dataclasses import dataclass, field

from streamids.alerts.alert import derived_id
from streamids.alerts.keys import Key

_MOST_REMEMBERED = 10_000


@dataclass
class Identities:
    generation: int = 0
    """Part of the model's ids. It rises whenever a published alert of the model's is dropped."""
    dropped: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The id and revision of findings that are no longer held, by key."""
    floor: int = 0
    """The highest revision of those that `dropped` has had to forget."""

    def for_flows(self, key: Key) -> str:
        return derived_id(f"{tuple(key)} {self.generation}")

    def for_finding(self, key: str) -> tuple[str, int]:
        """The id, and the revision to go on from."""
        return self.dropped.pop(key, (derived_id(key), self.floor))

    def drop(self, alert_id: str, revision: int, finding: str | None) -> None:
        if finding is None:
            self.generation += 1
            return
        self.dropped.pop(finding, None)
        self.dropped[finding] = alert_id, revision
        if len(self.dropped) > _MOST_REMEMBERED:
            self.floor = max(self.floor, self.dropped.pop(next(iter(self.dropped)))[1])
