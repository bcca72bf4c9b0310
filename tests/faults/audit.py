"""Counts what a run did, and what went wrong in it."""

from collections import Counter, defaultdict
from itertools import groupby

from streamids.alerts.assessment import MEDIUM, SEVERITIES
from tests.faults.alert_audit import of_alerts, standing

TOLERANCE = 1e-6


def totals(evidence):
    """A run proves nothing about what it has none of."""
    alerts = standing(evidence.alerts, evidence)
    return {
        "messages": evidence.sizes.total(),
        "verdicts": sum(bool(answer.verdict) for answer in evidence.answers),
        "rejects": sum(not answer.verdict for answer in evidence.answers),
        "skips": sum(metrics["skipped"] for metrics in evidence.metrics.values()),
        "findings": sum(bool(alert["finding"]) for alert in alerts),
        "alerts of the model's": sum(not alert["finding"] for alert in alerts),
        "alert updates": len(evidence.alerts),
        "triage changes": sum(map(len, evidence.changes.values())),
        "allow rules": len(evidence.allowed),
        "notifications": sum(len(told.alerts) for told in evidence.told),
        "snapshots compacted away": evidence.compacted_snapshots,
    }


def errors(evidence):
    """The cases of each kind. A run passes if there are none."""
    return {**_of_verdicts(evidence), **of_alerts(evidence), **_of_triage(evidence), **_of_notices(evidence)}


def _of_verdicts(evidence):
    times = Counter(answer[:2] for answer in evidence.answers)
    found, calm = (
        {each[:2]: each.verdict for each in run} for run in (evidence.answers, evidence.calm_answers)
    )
    answered, offsets = Counter(partition for partition, _ in times), defaultdict(list)
    for answer in evidence.answers:
        if answer.verdict:
            offsets[answer.partition].append(answer.offset)
    sizes, counts = evidence.sizes.items(), evidence.metrics
    return {
        "partitions with lost messages": [
            at for at, size in sizes if answered[at] + counts[at]["skipped"] < size
        ],
        "doubled answers": [at for at, count in times.items() if count > 1],
        "partitions out of order": [at for at, run in offsets.items() if run != sorted(run)],
        "miscounted partitions": [
            at
            for at, size in sizes
            if size != sum(counts[at][name] for name in ("verdicts", "rejected", "skipped"))
        ],
        "changed verdicts": [
            *(found.keys() ^ calm.keys()),
            *(at for at in found.keys() & calm.keys() if not _are_alike(found[at], calm[at])),
        ],
    }


def _are_alike(ours, calm):
    return ours == calm or (ours and calm and ours[1:] == calm[1:] and abs(ours[0] - calm[0]) <= TOLERANCE)


def _of_triage(evidence):
    def is_shown(changes, alert):
        # A change comes twice if the console could not tell that it was saved.
        history = [
            change for change, _ in groupby((each["state"], each["note"]) for each in alert["history"])
        ]
        return history == changes and alert["state"] == changes[-1][0]

    latest = {alert["id"]: alert for alert in evidence.alerts}
    return {
        "alerts with lost triage": [
            name
            for name, changes in evidence.changes.items()
            if not all(shown[name] and is_shown(changes, shown[name]) for shown in evidence.consoles)
        ],
        "lost allow rules": [
            rule
            for name, (rule, _) in evidence.allowed.items()
            if rule not in evidence.rules or latest[name]["ended"] != f"Allowed by {rule}"
        ],
    }


def _of_notices(evidence):
    """Only the last message of a notifier that was killed may be repeated."""
    told, may_repeat, repeated = set(), set(), []
    for _, messages in groupby(evidence.told, lambda message: message.life):
        for message in messages:
            repeated += (told - may_repeat).intersection(message.alerts)
            told.update(message.alerts)
            may_repeat.difference_update(message.alerts)
        may_repeat.update(message.alerts)
    return {
        "lost notifications": [
            alert["id"]
            for alert in standing(evidence.alerts, evidence)
            if alert["risk"] >= MEDIUM
            and not any(
                name == alert["id"] and SEVERITIES[each] >= SEVERITIES[alert["severity"]]
                for name, each in told
            )
        ],
        "notifications repeated without cause": repeated,
        "notifications of no alert": [
            *told - {(alert["id"], alert["severity"]) for alert in evidence.alerts}
        ],
    }
