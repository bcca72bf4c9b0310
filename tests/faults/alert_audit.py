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
    withdrawn = {
        _top(alert, "sources")
        for alert in (*evidence.alerts, *evidence.calm_alerts)
        if (alert["ended"] or "").startswith("Withdrawn")
    }
    return {
        "alerts with lost or doubled updates": [
            (name, run) for name, run in revisions.items() if run != list(range(1, len(run) + 1))
        ],
        "findings unlike an undisturbed run's": _differences(ours, calm, partial(_findings, "risk")),
        # Risk also counts what the models made of the flows, and `scan` does not have one per partition.
        "findings unlike scan's": _differences(ours, scanned, _findings),
        "alerts unlike an undisturbed run's": _differences(ours, calm, partial(_model_alerts, withdrawn)),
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


def _model_alerts(withdrawn, alerts):
    """Two kinds depend on when the searches ran, with or without faults. A pool of sources keeps the flows
    that it took in before a finding about its target claimed them. And the flows that a finding had taken in
    become one alert when it is withdrawn."""
    claimed = {_top(alert, "destinations") for alert in alerts if alert["finding"]}
    described, flows = [], Counter()
    for alert in (each for each in alerts if not each["finding"]):
        sources, targets = _top(alert, "sources"), _top(alert, "destinations")
        if sources in withdrawn:
            flows[sources] += alert["flows"]
        elif len(sources) > 1 and targets in claimed:
            described.append((alert["kind"], targets))
        else:
            described.append(itemgetter(*_MODEL_ALERT)(alert))
    return [*described, *flows.items()]


def _top(alert, listing):
    return tuple(sorted(each["value"] for each in alert[listing]["top"]))
