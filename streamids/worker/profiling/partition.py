"""Which rows one partition of the profile stage holds, and what it knows of the others."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from streamids.profiles import census
from streamids.profiles.activity import Activity
from streamids.profiles.census import Census
from streamids.profiles.routing import routed, routed_rows
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.store import Profiles
from streamids.worker.profiling.census_changes import with_changes
from streamids.worker.profiling.messages import Handover, Message, Round, census_array

Addressed = list[tuple[int, Message]]
"""Each with the partition that it is for."""


class ProfilePartition:
    """Follows from its input alone, so the next owner and the console derive the same."""

    def __init__(self, profiles: Profiles, number: int, count: int) -> None:
        self.profiles, profiles.partition = profiles, number
        self.number = number
        self._know(count, {})

    def take(self, message: Message) -> tuple[Activity | None, Addressed]:
        """The activity that the caller is to add, and what belongs to other partitions."""
        forwarded: Addressed = self._regroup(message.partitions) if message.partitions > self.count else []
        is_outdated = message.partitions < self.count
        match message:
            case Activity():
                parts = routed(message, self.count) if is_outdated else {self.number: message}
                return parts.pop(self.number, None), [*forwarded, *parts.items()]
            case Handover():
                own, passed_on = self._divide(message.rows) if is_outdated else (message.rows, [])
                self.profiles.absorb(own)
                forwarded += passed_on
            case Round() if message.has_changes and not is_outdated:
                last = {} if message.is_whole else self._censuses.get(message.sender, {})
                self._know(self.count, self._censuses | {message.sender: with_changes(last, message.changes)})
        return None, forwarded

    def start_over(self) -> None:
        """The topic may have fewer partitions than before. The first message that has more regroups."""
        self._know(1, {})

    def dump(self) -> dict[str, Any]:
        censuses = [(sender, census_array(tables)) for sender, tables in self._censuses.items()]
        return {"partitions": self.count, "censuses": censuses}

    def restore(self, state: Mapping[str, Any]) -> None:
        censuses = {sender: census.decode(array.tobytes()) for sender, array in state.get("censuses", ())}
        self._know(state.get("partitions", 1), censuses)

    def _know(self, count: int, censuses: dict[int, Census]) -> None:
        self.count, self._censuses = count, censuses
        others = [censuses.get(number, {}) for number in range(count) if number != self.number]
        self.profiles.others = others if count > 1 else None

    def _regroup(self, count: int) -> Addressed:
        self._know(count, {})
        own, forwarded = self._divide(self.profiles)
        self.profiles.restore(*own.dump())
        return forwarded

    def _divide(self, rows: Profiles) -> tuple[Profiles, Addressed]:
        parts = rows.divided(partial(routed_rows, count=self.count))
        own = parts.pop(self.number, None) or Profiles(ProfileSettings())
        return own, [(number, Handover(self.count, part, {})) for number, part in parts.items()]
