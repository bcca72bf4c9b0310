"""Whether detection is working: the workers' metrics, set beside the broker's offsets."""

from collections import defaultdict, deque
from typing import Any

from streamids.kafka.batches import Partition
from streamids.kafka.group import Group
from streamids.web.charts import Series, chart_series
from streamids.web.intake import COUNTS, Intake
from streamids.web.traces import Trace
from streamids.worker.watch import Watch

Message = dict[str, Any]

_LAG_SAMPLES = 86_400 // 2


class Health:
    def __init__(self) -> None:
        self.watch = Watch()
        self.intake = Intake()
        self._lags: deque[tuple[float, int]] = deque(maxlen=_LAG_SAMPLES)
        self.forget_metrics()

    def forget_metrics(self) -> None:
        self.sampled_until = 0.0
        """Of the metrics up to this time, only samples were read."""
        self._latest: defaultdict[Partition, dict[str | None, Message]] = defaultdict(dict)
        self._traces: defaultdict[tuple[Partition, str], Trace] = defaultdict(Trace)
        self.intake.periods.clear()

    def add_metrics(self, message: Message, written: float) -> None:
        message["time"] = float(message.get("time", written))
        place, layout = Partition(str(message["topic"]), int(message["partition"])), message["layout"]
        progress = _progress(message)
        self.intake.add(place, message)
        if layout:
            self._traces[place, layout].add(message)
        held = self._latest[place].get(layout)
        if not held or _progress(held) <= progress:
            self._latest[place][layout] = (held or {}) | message
        elif "alerting" in message:
            held.setdefault("alerting", message["alerting"])

    def add_group(self, group: Group, now: float) -> None:
        self.watch.update(group, now)
        self._lags.append((now, sum(position.lag for position in group.partitions.values())))

    def lacks_metrics(self) -> bool:
        """Whether a partition has been worked on and not been heard from."""
        positions = self.watch.group.partitions if self.watch.group else {}
        return any(position.done and at not in self._latest for at, position in positions.items())

    def models(self) -> list[Message]:
        """Each model's latest metrics. A partition with no model yet has one row, of no layout."""
        return [
            message
            for _, layouts in sorted(self._latest.items())
            for layout, message in layouts.items()
            if layout or len(layouts) == 1
        ]

    def newest(self) -> dict[Partition, Message]:
        return {at: max(layouts.values(), key=_progress) for at, layouts in self._latest.items() if layouts}

    def partitions(self) -> list[Message]:
        """`models`, with the broker's view of each partition, and those that no worker has reported."""
        rows = [(Partition(row["topic"], row["partition"]), row) for row in self.models()]
        positions = self.watch.group.partitions if self.watch.group else {}
        rows += [
            (at, {"topic": at.topic, "partition": at.number}) for at in positions if at not in self._latest
        ]
        seen = {
            at: position._asdict() | {"lag": position.lag, "stalled": self.watch.is_stalled(at)}
            for at, position in positions.items()
        }
        return [row | seen.get(at, {}) for at, row in sorted(rows, key=lambda each: each[0])]

    def totals(self) -> Message:
        newest = self.newest().values()
        totals = {name: sum(each.get(name) or 0 for each in newest) for name in (*COUNTS, "lag")}
        if not (group := self.watch.group):
            return totals
        received = sum(position.end for position in group.partitions.values())
        return totals | {"lag": self._lags[-1][1], "received": received, "workers": group.workers}

    def warnings(self) -> list[str]:
        newest = self.newest()
        judged_at = {
            at.topic: each["time"] for at, each in sorted(newest.items(), key=lambda x: x[1]["time"])
        }
        clocks = {row["topic"]: fault for row in self.models() if (fault := row["model"].get("clock_fault"))}
        return [
            *(trouble.text for trouble in self.watch.troubles(judged_at)),
            *self.intake.warnings(),
            *(f"On {topic}, {fault['message']}." for topic, fault in clocks.items()),
        ]

    def charts(self, seconds: float, now: float) -> Series:
        return chart_series(list(self._traces.values()), dict(self._lags), seconds, now, self.sampled_until)


def _progress(metrics: Message) -> tuple[float, int]:
    return metrics["time"], metrics["cumulative"]["records"]
