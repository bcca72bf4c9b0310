"""Activity in, new and changed findings out. `scan` and the worker both run it."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from streamids.alerts.finding import Withdrawal
from streamids.findings.indicator_files import IndicatorFiles
from streamids.findings.search import Found, search
from streamids.findings.suspect import finding
from streamids.profiles.activity import Activity
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.store import Profiles

Message = dict[str, Any]
"""A `Finding` or a `Withdrawal`."""
_PAUSE_PER_SECOND, _SHORTEST_PAUSE = 20, 5.0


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

    @property
    def pause(self) -> float:
        """Seconds until the next search of live input, so that searching takes a small share of the time."""
        return max(_PAUSE_PER_SECOND * self.seconds, _SHORTEST_PAUSE)


class Hunter:
    def __init__(self, settings: ProfileSettings) -> None:
        self.profiles = Profiles(settings)
        self._indicators = IndicatorFiles(settings.indicators)
        self._reported: dict[str, _Reported] = {}
        self._has_news = False
        # Numbers of searches: the last begun, the last reported, and the last before detail was lost.
        self._searches = self._last_reported = self._last_with_detail = 0

    @property
    def has_news(self) -> bool:
        """Whether a search could find anything that the last one did not."""
        return self._has_news or self._indicators.have_changed()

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
            messages = self.hunt()
            self.profiles.trim()
            self._settle(self._searches)
        return messages

    def hunt(self) -> list[Message]:
        return self.report(self.prepare_search()())

    def prepare_search(self) -> Callable[[], Result]:
        """A search of the profiles as they are now, which may run on another thread."""
        self._has_news = False
        self._indicators.refresh()
        self._searches += 1
        number, profiles, indicators = self._searches, self.profiles.copy(), self._indicators.current

        def run() -> Result:
            started = time.monotonic()
            return Result(number, search(profiles, indicators)[0], time.monotonic() - started)

        return run

    def report(self, result: Result) -> list[Message]:
        """What differs from the last report."""
        if result.number < self._last_reported:
            return []
        self._last_reported = result.number
        messages: list[Message] = []
        for key, (site, suspect) in sorted(result.found.items()):
            old, new = (
                self._reported.get(key),
                _Reported(suspect.summary, int(suspect.risk), suspect.last_time, False),
            )
            if old is None or new.replaces(old):
                self._reported[key] = new
                messages.append(dict(finding(key, site, suspect)))
        for key in sorted(self._reported.keys() - result.found.keys()):
            if not self._reported.pop(key).is_settled:
                messages.append(dict(Withdrawal(type="withdrawal", key=key)))
        if result.number <= self._last_with_detail:
            self._settle(result.number)
        return messages

    def dump(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """The state as JSON values, and the segments that it names."""
        profiles, segments = self.profiles.dump()
        return {
            "profiles": profiles,
            "reported": {key: list(each) for key, each in self._reported.items()},
        }, segments

    def restore(self, state: Mapping[str, Any], segments: Mapping[str, bytes]) -> None:
        self.profiles.restore(state["profiles"], segments)
        self._reported = {key: _Reported(*each) for key, each in state["reported"].items()}
        self._has_news = True

    def _settle(self, last_search: int) -> None:
        self._last_with_detail = max(self._last_with_detail, last_search)
        self._reported = {key: each._replace(is_settled=True) for key, each in self._reported.items()}
