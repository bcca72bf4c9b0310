"""What the profile stage tells the alert stage."""

from typing import Any, Literal, TypedDict


class Listed(TypedDict):
    value: str
    flows: int


class Listing(TypedDict):
    count: int
    top: list[Listed]
    """The commonest first."""


class Technique(TypedDict):
    """Of MITRE ATT&CK."""

    id: str
    name: str


class Finding(TypedDict):
    """All that is known of one behaviour. A later message with its key replaces it, and may repeat it."""

    type: Literal["finding"]
    key: str
    site: str | None
    topics: list[str]
    kind: str
    host: str
    """The first of `sources`."""
    peer: str | None
    """A registrable domain, or else an address. None if there are many."""
    risk: int
    title: str
    summary: str
    technique: Technique
    evidence: dict[str, float]
    series: dict[str, list[float]]
    """Numbers to draw, such as a beacon's `pauses` and `sizes`."""
    first_time: float
    last_time: float
    direction: str | None
    flows: int
    unanswered: int
    src_bytes: int | None
    dst_bytes: int | None
    sources: Listing
    destinations: Listing
    services: Listing
    names: Listing
    """`sources`, `destinations` and `names` list up to 256 values, for search and for matching."""
    timeline: dict[str, Any]
    """As in a published alert."""
    samples: list[dict[str, Any]]
    """Up to eight flows: verdict `id`, `score`, `threshold` and flow columns. None if only names show it."""


class Withdrawal(TypedDict):
    """Later records have explained a finding away, such as a name that arrived after its flows."""

    type: Literal["withdrawal"]
    key: str
