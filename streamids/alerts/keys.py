"""What the anomalous flows of one alert have in common."""

from typing import NamedTuple

ANY = "*"
ANSWERED, UNANSWERED = "answered", "unanswered"


class Key(NamedTuple):
    """ANY stands where the flows may differ, and None where the records do not say."""

    site: str | None
    layout: str
    timed: bool
    day: int
    """Of the flows' own end times, in UTC. Where there are no times, a record counts as a second."""
    direction: str | None
    outcome: str
    source: str | None
    target: str | None
    service: str | None
    """For records without addresses, their first category."""
    likely_class: str | None = None
    """Only for records without addresses."""

    @property
    def has_addresses(self) -> bool:
        return self.source is not None or self.target is not None

    @property
    def is_overflow(self) -> bool:
        """The unrelated flows of a batch that had too many to tell apart."""
        return self.direction == ANY
