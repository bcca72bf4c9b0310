"""Flows through `adaptive`, the profile stage and the alert stage, with their labels hidden."""

import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from streamids.alerts.grouping import Grouper
from streamids.findings.hunter import Hunter
from streamids.formats.records import ATTACK, FLOW, FLOW_COLUMNS, Parsed, Records
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.stream import Stream

BATCH = 8000


@dataclass
class Outcome:
    flows: pl.DataFrame
    """With their verdicts."""
    alerts: list
    """The most severe first. Each has as its `truth` the attack, if any, that gave most of its samples."""

    @property
    def serious(self):
        return [alert for alert in self.alerts if alert["severity"] != "low"]

    def of(self, attack):
        return next((alert for alert in self.alerts if alert["truth"] == attack), None)

    def severity(self, attack):
        if alert := self.of(attack):
            return alert["severity"]
        return "shared" if any(attack in alert["sampled"] for alert in self.alerts) else "MISSED"

    def severities(self, *attacks):
        return ", ".join(f"{attack} {self.severity(attack)}" for attack in attacks)

    def count(self):
        levels = Counter(alert["severity"] for alert in self.alerts)
        detail = ", ".join(f"{count} {level}" for level, count in levels.items()) or "none"
        return f"{len(self.alerts)} alerts ({detail}; {self.flows['anomaly'].mean():.2%} of flows flagged)"


def run(flows, seed, baseline=None, partitions=1):
    """Flows go to the partitions at random."""
    with tempfile.TemporaryDirectory() as folder:
        files = () if baseline is None else (Path(folder) / "baseline.json",)
        for file in files:
            baseline.select(*FLOW_COLUMNS).write_ndjson(file)
        settings = StreamSettings(baseline=files).with_detection(seed=seed, inline_labels="none")
        streams = [Stream(settings, "flows", number) for number in range(partitions)]
    flows = flows.with_columns(index=pl.int_range(pl.len()))
    lot = np.random.default_rng(seed).integers(partitions, size=flows.height)
    grouper, hunter, verdicts = Grouper(settings.alerts), Hunter(settings.profiles), []
    for start in range(0, flows.height, BATCH):
        batch = slice(start, start + BATCH)
        for number, stream in enumerate(streams):
            if (share := flows[batch].filter(lot[batch] == number)).height:
                output = stream.process(Parsed([Records(FLOW, share)]))
                grouper.take(output.summaries, 0)
                for activity in output.activity:
                    grouper.take(hunter.add(activity), 0)
                verdicts.append(output.verdicts)
    grouper.take(hunter.hunt(), 0)
    alerts = sorted(grouper.finish(), key=lambda alert: -alert["risk"])
    truth = flows.select(pl.when(pl.col("label") == ATTACK).then(pl.col("attack_class").fill_null("attack")))
    for alert in alerts:
        rows = [int(sample["id"].rpartition(":")[2]) for sample in alert["samples"]]
        alert["sampled"] = Counter(truth.to_series().gather(rows))
        [(name, count)] = alert["sampled"].most_common(1) or [(None, 0)]
        alert["truth"] = name if 2 * count > len(rows) else None
    return Outcome(flows.hstack(pl.concat(verdicts).sort("offset").select("score", "anomaly")), alerts)
