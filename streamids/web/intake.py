"""Tells when messages arrive and the workers can make nothing of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from streamids.kafka.batches import Partition

COUNTS = ("verdicts", "rejected", "skipped")

_PERIOD_SECONDS = 150
_PERIODS = 3
_FEWEST_REJECTS = 20


class Intake:
    def __init__(self) -> None:
        self.periods: defaultdict[Partition, dict[int, list[int]]] = defaultdict(dict)
        """The counts at the end of each of the last few periods that had any input."""
        self.last_reject: dict[str, tuple[float, str]] = {}
        """By topic: the time and the cause."""

    def add(self, partition: Partition, metrics: dict[str, Any]) -> None:
        counts, period = [int(metrics[name]) for name in COUNTS], int(metrics["time"] // _PERIOD_SECONDS)
        periods = self.periods[partition]
        periods[period] = max(periods.get(period, counts), counts)
        self.periods[partition] = dict(sorted(periods.items())[-_PERIODS:])

    def warnings(self) -> Iterator[str]:
        ever: defaultdict[str, Counter[str]] = defaultdict(Counter)
        lately: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for partition, periods in self.periods.items():
            *earlier, last = (Counter(dict(zip(COUNTS, each, strict=True))) for each in periods.values())
            ever[partition.topic] += last
            lately[partition.topic] += last - earlier[0] if earlier else last
        for topic, counts in ever.items():
            # A topic of DNS or TLS records has no verdicts, and nothing wrong with it.
            used, rejected = lately[topic]["verdicts"] + lately[topic]["skipped"], lately[topic]["rejected"]
            if rejected > used and (rejected >= _FEWEST_REJECTS or counts["rejected"] == counts.total()):
                share = "All" if counts["rejected"] == counts.total() else "Most of the latest"
                cause = (
                    f" The last: {self.last_reject[topic][1].rstrip('.')}."
                    if topic in self.last_reject
                    else ""
                )
                yield (
                    f"{share} messages on {topic} were rejected.{cause} "
                    "See `streamids tail rejects`, and check the worker's --format."
                )
        total = sum(ever.values(), Counter[str]())
        if total["skipped"] and not total["verdicts"]:
            yield "Records arrive, but none is a flow. Send the sensor's connection or flow log too."
