"""Compares a run's findings and alerts with those of an undisturbed worker, and of `scan`."""

from collections import Counter, defaultdict
from functools import partial
from operator import itemgetter

_FINDING = ("finding", "kind", "summary", "first_time", "last_time", "flows")
_MODEL_ALERT = ("kind", "title", "first_time", "last_time", "flows", "risk")


def of_alerts(evidence):
    revisions = defaultdict(list)
    for alert in evidence.alerts:
        revisions[alert["id"]].append(alert["revision"])
    ours, calm, scanned = (
        standing(alerts, evidence)
        for alerts in (evidence.alerts, evidence.calm_alerts, evidence.scanned_alerts)
    )
    return {
        "alerts with lost or doubled updates": [
            (name, run) for name, run in revisions.items() if run != list(range(1, len(run) + 1))
        ],
        "findings unlike an undisturbed run's": _differences(ours, calm, partial(_findings, "risk")),
        # Risk also counts what the models made of the flows, and `scan` does not have one per partition.
        "findings unlike scan's": _differences(ours, scanned, _findings),
        "alerts unlike an undisturbed run's": _differences(ours, calm, _model_alerts),
    }


def standing(alerts, evidence):
    """Each in its last form. The references had no allow rules, so the allowed hosts' alerts are left out."""
    allowed = {host for _, host in evidence.allowed.values()}
    return [
        alert
        for alert in {alert["id"]: alert for alert in alerts}.values()
        if not alert["ended"] and allowed.isdisjoint(_top(alert, "sources"))
    ]


def _differences(alerts, reference, describe):
    ours, theirs = Counter(describe(alerts=alerts)), Counter(describe(alerts=reference))
    return [*(("surplus", each) for each in ours - theirs), *(("missing", each) for each in theirs - ours)]


def _findings(*more_fields, alerts):
    return [itemgetter(*_FINDING, *more_fields)(alert) for alert in alerts if alert["finding"]]


def _model_alerts(alerts):
    """A pool of sources keeps the flows that it took in before a finding claimed them, such as a DNS tunnel's
    among all look-ups. Its counts then depend on when the search ran, with or without faults."""
    claimed = {_where(alert) for alert in alerts if alert["finding"]}
    return [
        _where(alert)
        if alert["sources"]["count"] > 1 and _where(alert) in claimed
        else itemgetter(*_MODEL_ALERT)(alert)
        for alert in alerts
        if not alert["finding"]
    ]


def _where(alert):
    return _top(alert, "destinations"), _top(alert, "services")


def _top(alert, listing):
    return tuple(sorted(each["value"] for each in alert[listing]["top"]))
