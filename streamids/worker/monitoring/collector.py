"""A worker's status as Prometheus metrics. They are worked out at each scrape, and cost nothing between."""

import time
from collections.abc import Iterator
from typing import get_args

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamids.worker.control.client import DETECT, PROFILE
from streamids.worker.labels.outcomes import Outcome
from streamids.worker.status import WorkerStatus

_COUNTERS = {
    "messages": ("messages", "Input messages, committed."),
    "verdicts": ("verdicts", "Flows scored."),
    "anomalies": ("anomalies", "Flows found anomalous."),
    "rejects": ("rejected", "Messages that could not be used."),
    "skips": ("skipped", "Messages that were events of another kind."),
    "lost_offsets": ("lost_offsets", "Offsets that retention deleted before they were read."),
    "alert_messages": ("alerts", "Alerts and their updates, published."),
    "transactions": ("transactions", "Transactions committed."),
    "interruptions": ("interruptions", "Times that the worker went back to its last commit."),
    "oversized_messages": ("too_large", "Output messages that were shortened or left out to fit Kafka."),
    "snapshot_bytes": ("snapshot_bytes", "Bytes written to the state topic."),
}
_MODEL_GAUGES = {
    "warm_up_ratio": ("warm_up", "How far warm-up has come."),
    "threshold": ("threshold", "The score at which a flow is anomalous."),
    "alert_rate_ratio": ("alert_rate", "Share of about the last 1,000 flows that were anomalous."),
    "drift": ("drift", "1 while the traffic is drifting."),
    "needs_labels": ("needs_labels", "1 if the detector needs labels and is getting none."),
}
_PROFILE_ROWS = "open_rows", "closed_rows"
_PLACE = ["topic", "partition"]


class StatusCollector(Collector):
    def __init__(self, status: WorkerStatus) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        status = self._status
        for name, (key, meaning) in _COUNTERS.items():
            yield CounterMetricFamily(f"streamids_{name}", meaning, status.counters[key])
        labels = CounterMetricFamily(
            "streamids_labels", "Late labels, by what became of them.", labels=["outcome"]
        )
        for outcome in get_args(Outcome):
            labels.add_metric([outcome], status.counters[f"labels_{outcome}"])
        yield labels
        yield GaugeMetricFamily("streamids_ready", "1 while connected and in the group.", status.ready)
        idle = time.monotonic() - status.last_progress
        yield GaugeMetricFamily("streamids_stalled_seconds", "Time since the loop last went round.", idle)
        yield _percentiles("commit", "Time that recent transactions took.", list(status.commit_seconds))
        yield _percentiles("latency", "From Kafka timestamp to commit, lately.", list(status.latency_seconds))
        yield from self._partitions()
        yield from self._profiles()

    def _profiles(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "streamids_profile_lag", "Offsets of internal.activity still to read.", labels=["partition"]
        )
        rows = GaugeMetricFamily("streamids_profile_rows", "Rows of host profiles.", labels=["partition"])
        for (_, number), partition in self._status.partitions.get(PROFILE, {}).items():
            lag.add_metric([str(number)], partition.lag)
            rows.add_metric([str(number)], sum(partition.task.get(key, 0) for key in _PROFILE_ROWS))
        yield from (lag, rows)

    def _partitions(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily("streamids_lag", "Offsets still to read.", labels=_PLACE)
        frozen = GaugeMetricFamily("streamids_frozen", "1 while learning is paused.", labels=_PLACE)
        outcomes = CounterMetricFamily(
            "streamids_partition_messages",
            "A partition's messages, on any worker.",
            labels=[*_PLACE, "outcome"],
        )
        models = {
            key: GaugeMetricFamily(f"streamids_{name}", meaning, labels=[*_PLACE, "layout"])
            for name, (key, meaning) in _MODEL_GAUGES.items()
        }
        for (topic, number), partition in self._status.partitions.get(DETECT, {}).items():
            place, stream = [topic, str(number)], partition.task
            lag.add_metric(place, partition.lag)
            if not stream:
                continue
            frozen.add_metric(place, stream["frozen"])
            for outcome in ("verdicts", "rejected", "skipped"):
                outcomes.add_metric([*place, outcome], stream[outcome])
            for layout, status in stream["models"].items():
                model = {"drift": False, "needs_labels": False} | status
                for key, gauge in models.items():
                    if model.get(key) is not None:
                        gauge.add_metric([*place, layout], model[key])
        yield from (lag, frozen, outcomes, *models.values())


def _percentiles(name: str, meaning: str, seconds: list[float]) -> Metric:
    gauge = GaugeMetricFamily(f"streamids_{name}_seconds", meaning, labels=["percentile"])
    for percentile in (50, 99) if seconds else ():
        gauge.add_metric([str(percentile)], float(np.percentile(seconds, percentile)))
    return gauge
