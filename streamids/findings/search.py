"""Runs every finding over the profiles."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from streamids.findings.indicator import contacts
from streamids.findings.indicator_files import Indicators
from streamids.findings.registry import FINDINGS
from streamids.findings.suspect import MEDIUM, Suspect
from streamids.profiles.census import Census
from streamids.profiles.store import Profiles

_FOR_ANOTHER_KIND = 5

Found = dict[str, tuple[str | None, Suspect]]
"""By key, with its site."""


def search(profiles: Profiles, indicators: Sequence[Indicators]) -> tuple[Found, Census]:
    census: Census = {}
    alike: dict[tuple[str | None, str], list[Suspect]] = {}
    for profile in profiles.by_site():
        for suspect in chain(contacts(profile, indicators), *(find(profile) for find in FINDINGS)):
            alike.setdefault((profile.site, suspect.about), []).append(suspect)
        census |= profile.whole.own
    return {f"{site or ''} {about}": (site, _as_one(each)) for (site, about), each in alike.items()}, census


def _as_one(suspects: list[Suspect]) -> Suspect:
    """One conversation can be a beacon, an upload and a listed contact at once."""
    strongest: dict[str, Suspect] = {}
    for suspect in suspects:
        strongest[suspect.kind] = max(strongest.get(suspect.kind, suspect), suspect, key=_strength)
    kinds = list(strongest.values())
    first, *others = [each for each in kinds if each.risk >= MEDIUM] or [max(kinds, key=_strength)]
    if not others:
        return first
    return replace(
        first,
        risk=max(each.risk for each in kinds) + _FOR_ANOTHER_KIND,
        summary=" ".join(each.summary for each in (first, *others)),
        evidence={name: value for each in (*others, first) for name, value in each.evidence.items()},
        series={name: values for each in (*others, first) for name, values in each.series.items()},
    )


def _strength(suspect: Suspect) -> tuple[float, str]:
    return suspect.risk, suspect.summary
