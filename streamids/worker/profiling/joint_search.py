"""One search by all partitions together.

Each searches the rows that it had at `Begin`, sends the others its census, and searches again with theirs.
Once a round changes no census, each result is part of what a single partition would have found, and only
then is it reported. Nothing here outlives its owner: the next one sends `Restart`.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from streamids.findings.hunter import Hunter, Result, Search
from streamids.kafka.background import in_background
from streamids.profiles.census import Census
from streamids.worker.profiling.census_changes import changes_between
from streamids.worker.profiling.messages import Begin, Message, Restart, Round
from streamids.worker.profiling.partition import Addressed

# Facts rest on one another three deep. This only keeps a fault from going on for ever.
_MOST_ROUNDS = 10


class Agreed(NamedTuple):
    result: Result
    found_elsewhere: set[str]


@dataclass
class _Joint:
    search: Search
    round: int = 0
    heard: defaultdict[int, dict[int, Round]] = field(default_factory=lambda: defaultdict(dict))
    """By round and sender."""
    result: Result | None = None
    job: Future[tuple[Result, Round]] | None = None


class JointSearches:
    def __init__(self, hunter: Hunter, number: int, count: int) -> None:
        self.last_search = 0
        self.agreed: Agreed | None = None
        """For the caller to take and report."""
        self.is_owed = False
        """No search has begun since the last `Restart`."""
        self._hunter, self._number, self._count = hunter, number, count
        self._joint: _Joint | None = None
        self._sent: Census | None = {}
        self._own_restart: str | None = None
        self._last_begun = 0
        self._job: Future[tuple[Result, Round]] | None = None

    @property
    def is_idle(self) -> bool:
        return not (self._joint or self._own_restart or self._last_begun > self.last_search)

    def restart(self) -> Addressed:
        self._joint = self.agreed = None
        self._own_restart = uuid.uuid4().hex
        return self._to_all(Restart(self._count, self._own_restart))

    def hear(self, message: Message) -> None:
        current = self._count, self.last_search
        match message:
            case Restart():
                self._joint, self._sent, self.is_owed = None, None, True
                if message.token == self._own_restart:
                    self._own_restart = None
            case Begin() if message.search > self.last_search:
                self.last_search = message.search
                if message.partitions == self._count and not self._own_restart:
                    self._joint, self.is_owed = _Joint(self._hunter.prepare_search()), False
            case Round() if self._joint and (message.partitions, message.search) == current:
                self._joint.heard[message.number][message.sender] = message
                self._conclude(self._joint)

    def tick(self, *, is_wanted: bool) -> Addressed:
        sent: Addressed = []
        if is_wanted and self.is_idle:
            self._last_begun = self.last_search + 1
            sent += self._to_all(Begin(self._count, self._last_begun))
        # Even a void search holds memory until it ends.
        if self._job and not self._job.done():
            return sent
        if (joint := self._joint) and joint.job:
            (joint.result, message), joint.job = joint.job.result(), None
            self._sent = joint.result.census
            others = range(self._count) if self._count > 1 else ()
            sent += [(number, message) for number in others if number != self._number]
            self.hear(message)
        self._job = None
        if (joint := self._joint) and (joint.round == 0 or len(joint.heard[joint.round]) == self._count):
            joint.round += 1
            header = Round(self._count, self.last_search, joint.round, self._number, 0, [], False, {})
            job = partial(
                _search, joint.search, joint.result, self._hunter.profiles.others, self._sent, header
            )
            self._job = joint.job = in_background("search", job)
        return sent

    def wait(self) -> None:
        """Until this partition's own searching is done."""
        wait(filter(None, [self._job]))

    def _to_all(self, message: Message) -> Addressed:
        """This partition is sent it too, so that it takes effect at the same point of everyone's input."""
        if self._count > 1:
            return [(number, message) for number in range(self._count)]
        self.hear(message)
        return []

    def _conclude(self, joint: _Joint) -> None:
        last = joint.heard[joint.round].values()
        if not joint.result or len(last) < self._count:
            return
        if joint.round < _MOST_ROUNDS and any(each.has_changes for each in last):
            return
        seconds = sum(max(each.seconds for each in heard.values()) for heard in joint.heard.values() if heard)
        elsewhere = {key for each in last if each.sender != self._number for key in each.found}
        self.agreed, self._joint = Agreed(joint.result._replace(seconds=seconds), elsewhere), None


def _search(
    search: Search, last: Result | None, others: Sequence[Census] | None, sent: Census | None, header: Round
) -> tuple[Result, Round]:
    started = time.monotonic()
    result = last if last and last.others is others else search(others)
    changes = changes_between(sent or {}, result.census)
    return result, header._replace(
        seconds=time.monotonic() - started, found=list(result.found), is_whole=sent is None, changes=changes
    )
