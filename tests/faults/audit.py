"""Compares what the workers committed with their input, and with an undisturbed worker's answers."""

from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass

import orjson

from tests.apache_kafka.deployment import Deployment
from tests.faults.findings import scanned, standing

TOLERANCE = 1e-6


@dataclass
class Audit:
    messages: int
    verdicts: int
    rejects: int
    skips: int
    lost: int
    doubled: int
    out_of_order: int
    miscounted_partitions: int
    """Those whose verdicts, rejects and skips, as counted in the metrics, do not add up to their input."""
    repeated_alert_updates: int
    changed_verdicts: int
    largest_score_difference: float
    findings: int
    findings_unlike_an_undisturbed_run: int
    findings_unlike_scan: int

    @property
    def passed(self):
        faults = (self.lost, self.doubled, self.out_of_order, self.miscounted_partitions)
        faults += (self.repeated_alert_updates, self.changed_verdicts)
        faults += (self.findings_unlike_an_undisturbed_run, self.findings_unlike_scan)
        return (
            self.verdicts > 0
            and self.findings > 0
            and not any(faults)
            and self.largest_score_difference <= TOLERANCE
        )


def audit(deployment, options):
    with closing(Deployment(deployment.address, deployment.folder)) as calm:
        calm.run("worker", "--until-end", "--topic", deployment.topic("flows"), *options, timeout=1800)
        expected, expected_findings = dict(_answers(calm)), standing(calm.read("alerts"))
    given = _answers(deployment)
    times, found = Counter(place for place, _ in given), dict(given)
    scored = [(found[at], verdict) for at, verdict in expected.items() if verdict and found.get(at)]
    offsets = defaultdict(list)
    for (partition, offset), verdict in given:
        if verdict:
            offsets[partition].append(offset)
    inputs, alerts = deployment.messages("flows"), deployment.read("alerts")
    sizes, findings = Counter(message.partition() for message in inputs), standing(alerts)
    usable = [each.value() for each in inputs if found.get((each.partition(), each.offset()), True)]
    counts = {metrics["partition"]: metrics for metrics in deployment.read("metrics")}
    skips = Counter({partition: metrics["skipped"] for partition, metrics in counts.items()})
    answered = Counter(partition for partition, _ in times)
    updates = Counter((alert["id"], alert["revision"]) for alert in alerts)
    return Audit(
        messages=sizes.total(),
        verdicts=sum(map(len, offsets.values())),
        rejects=sum(verdict is None for _, verdict in given),
        skips=skips.total(),
        lost=sum(max(0, size - answered[partition] - skips[partition]) for partition, size in sizes.items()),
        doubled=times.total() - len(times),
        out_of_order=sum(run != sorted(run) for run in offsets.values()),
        miscounted_partitions=sum(
            size != sum(counts[partition][name] for name in ("verdicts", "rejected", "skipped"))
            for partition, size in sizes.items()
        ),
        repeated_alert_updates=updates.total() - len(updates),
        changed_verdicts=len(expected.keys() ^ found.keys())
        + sum(ours[1:] != calm[1:] for ours, calm in scored),
        largest_score_difference=max((abs(ours[0] - calm[0]) for ours, calm in scored), default=0.0),
        findings=len(findings),
        findings_unlike_an_undisturbed_run=_differences(findings, expected_findings),
        findings_unlike_scan=_differences(findings, scanned(deployment, usable)),
    )


def _differences(found, expected):
    different = sorted(key for key in found.keys() | expected.keys() if found.get(key) != expected.get(key))
    for key in different:
        print(f"{key}: {found.get(key)}, not {expected.get(key)}")
    return len(different)


def _answers(deployment):
    """(partition, offset) with the verdict, or with None for a reject, as read with `read_committed`."""
    verdicts = (orjson.loads(message.value()) for message in deployment.messages("verdicts"))
    return [
        *(((v["partition"], v["offset"]), (v["score"], v["anomaly"], v["warming_up"])) for v in verdicts),
        *(((reject["partition"], reject["offset"]), None) for reject in deployment.read("rejects")),
    ]
