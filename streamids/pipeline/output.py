"""What a stream makes of one batch."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from streamids.profiles.activity import Activity

Message = dict[str, Any]


@dataclass
class Output:
    verdicts: pl.DataFrame = field(default_factory=pl.DataFrame)
    """In input order: the verdict's columns, and the record's own `label` and `attack_class`.
    With no accepted record it has no columns."""
    metrics: list[Message] = field(default_factory=list)
    summaries: list[Message] = field(default_factory=list)
    activity: list[Activity] = field(default_factory=list)
    label_requests: list[Message] = field(default_factory=list)
    rejects: list[Message] = field(default_factory=list)
    skipped: int = 0
    labels_requested: int = 0
    """How many the detector wanted, before the hourly limit on `label_requests`."""
