"""Activity in, new and changed findings out. `scan` and the worker both run it."""

import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple

from streamids.alerts.finding import Withdrawal
from streamids.findings.indicator_files import IndicatorFiles, Indicators
from streamids.findings.search import Found, search
from streamids.findings.suspect import finding
from streamids.profiles.activity import Activity
from streamids.profiles.census import Census
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.store import Profiles

Message = dict[str, Any]
"""A `Finding` or a `Withdrawal`."""
_PAUSE_PER_SECOND, _SHORTEST_PAUSE = 20, 5.0
_MOST_WAITING_SEARCHES = 4
# A search takes most of the profiles' memory, and a worker may hold several partitions of them.
_ONE_AT_A_TIME = threading.Lock()


class _Reported(NamedTuple):
    summary: str
    risk: int
    last_time: float
    is_settled: bool
    """Profiles have lost detail since, so a search that no longer shows it proves nothing."""

    def replaces(self, old: "_Reported") -> bool:
        return (self.last_time > old.last_time or self.risk > old.risk) if old.is_settled else self != old


class Result(NamedTuple):
    number: int
    found: Found
    seconds: float
    census: Census
    others: Sequence[Census] | None


def pause_after(seconds: float) -> float:
    """Until the next search of live input, so that searching takes a small share of the time."""
    return max(_PAUSE_PER_SECOND * seconds, _SHORTEST_PAUSE)


class Search(NamedTuple):
    """Of the profiles as they were at one moment. It may run on another thread."""

    number: int
    profiles: Profiles
    indicators: Sequence[Indicators]

    def __call__(self, others: Sequence[Census] | None = None) -> Result:
        with _ONE_AT_A_TIME:
            started, self.profiles.others = time.monotonic(), others
            found, census = search(self.profiles, self.indicators)
            return Result(self.number, found, time.monotonic() - started, census, others)


class Hunter:
    def __init__(self, settings: ProfileSettings) -> None:
        self.profiles = Profiles(settings)
        self._indicators = IndicatorFiles(settings.indicators)
        self._reported: dict[str, _Reported] = {}
        self._has_news = False
        self._waiting: deque[Search] = deque(maxlen=_MOST_WAITING_SEARCHES)
        # Numbers of searches: the last begun, the last reported, and the last before detail was lost.
        self._searches = self._last_reported = self._last_with_detail = 0

    @property
    def has_news(self) -> bool:
        """Whether a search could find anything that the last one did not."""
        return self._has_news or self._indicators.have_changed()

    @property
    def awaits_census(self) -> bool:
        """Forgotten rows are still to be searched, once the other partitions have answered."""
        return bool(self._waiting)

    @property
    def standing(self) -> set[str]:
        return set(self._reported)

    def add(self, activity: Activity) -> list[Message]:
        """Gives messages only if it has to forget something, which it searches first."""
        self._has_news = True
        lost_detail, messages = self.profiles.add(activity), []
        if lost_detail:
            self._settle(self._searches)
        if self.profiles.needs_trimming:
            if self.profiles.others is None:
                messages = self.hunt()
            else:
                self._waiting.append(self.prepare_search())
            self.profiles.trim()
            self._settle(self._searches)
        return messages

    def hunt(self) -> list[Message]:
        return self.report(self.prepare_search()())

    def prepare_search(self) -> Search:
        self._has_news = False
        self._indicators.refresh()
        self._searches += 1
        return Search(self._searches, self.profiles.copy(), self._indicators.current)

    def report(self, result: Result, found_elsewhere: Set[str] = frozenset()) -> list[Message]:
        """What differs from the last report. What another partition has found is not withdrawn."""
        messages: list[Message] = []
        while self._waiting and self._waiting[0].number < result.number:
            messages += self.report(self._waiting.popleft()(result.others), found_elsewhere)
        if result.number < self._last_reported:
            return messages
        self._last_reported = result.number
        for key, (site, suspect) in sorted(result.found.items()):
            old, new = (
                self._reported.get(key),
                _Reported(suspect.summary, int(suspect.risk), suspect.last_time, False),
            )
            if old is None or new.replaces(old):
                self._reported[key] = new
                messages.append(dict(finding(key, site, suspect)))
        for key in sorted(self._reported.keys() - result.found.keys()):
            if not self._reported.pop(key).is_settled and key not in found_elsewhere:
                messages.append(dict(Withdrawal(type="withdrawal", key=key)))
        if result.number <= self._last_with_detail:
            self._settle(result.number)
        return messages

    def hand_over(self) -> dict[str, Any]:
        """What was reported, for a partition that takes some of the hosts."""
        self._waiting.clear()
        return self._dump_reported()

    def take_over(self, reported: Mapping[str, Any]) -> None:
        self._reported = {key: _Reported(*each) for key, each in reported.items()} | self._reported
        self._has_news = True

    def dump(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The state as JSON values, and the segments that it names."""
        profiles, segments = self.profiles.dump()
        return {"profiles": profiles, "reported": self._dump_reported()}, segments

    def restore(self, state: Mapping[str, Any], segments: Mapping[str, bytes]) -> None:
        self.profiles.restore(state["profiles"], segments)
        self._reported = {}
        self.take_over(state["reported"])

    def _dump_reported(self) -> dict[str, Any]:
        return {key: list(each) for key, each in self._reported.items()}

    def _settle(self, last_search: int) -> None:
        self._last_with_detail = max(self._last_with_detail, last_search)
        self._reported = {key: each._replace(is_settled=True) for key, each in self._reported.items()}
