"""Follows a run's anomalies and findings to its alerts.

Which alert a flow joins depends on whether its finding came first, and so on when the searches ran. So
findings are compared with an undisturbed worker's and with `scan`'s, and alerts with what an undisturbed
alert stage makes of this run's own summaries.
"""

from collections import Counter, defaultdict
from copy import deepcopy
from operator import itemgetter

from streamids.alerts.grouping import Grouper
from streamids.alerts.settings import AlertSettings

_AS_FOUND = ("kind", "summary", "first_time", "last_time", "flows")
_AS_PUBLISHED = ("finding", "kind", "title", "first_time", "last_time", "flows", "risk")


def of_alerts(evidence):
    revisions = defaultdict(list)
    for alert in evidence.alerts:
        revisions[alert["id"]].append(alert["revision"])
    grouper = Grouper(AlertSettings())
    grouper.take(deepcopy(evidence.summaries), now=0)
    ours, regrouped, scanned = (
        standing(alerts, evidence) for alerts in (evidence.alerts, grouper.finish(), evidence.scanned_alerts)
    )
    return {
        "partitions with lost or doubled anomalies": _missummarised(evidence),
        "alerts with lost or doubled updates": [
            (name, run) for name, run in revisions.items() if run != list(range(1, len(run) + 1))
        ],
        "findings unlike an undisturbed run's": _differences(
            _last_findings(evidence.summaries),
            _last_findings(evidence.calm_summaries),
            ("key", "risk", *_AS_FOUND),
        ),
        # An alert's risk also counts what the models made of the flows, and `scan` has other models.
        "findings unlike scan's": _differences(
            *(filter(itemgetter("finding"), alerts) for alerts in (ours, scanned)), ("finding", *_AS_FOUND)
        ),
        "alerts unlike an undisturbed stage's": _differences(ours, regrouped, _AS_PUBLISHED),
    }


def standing(alerts, evidence):
    """Each in its last form. The references had no allow rules, so the allowed hosts' alerts are left out."""
    allowed = {host for _, host in evidence.allowed.values()}
    return [
        alert
        for alert in {alert["id"]: alert for alert in alerts}.values()
        if not alert["ended"] and allowed.isdisjoint(each["value"] for each in alert["sources"]["top"])
    ]


def _missummarised(evidence):
    """Each anomalous flow is in one summary, unless an allow rule silenced it."""
    left = Counter(answer.partition for answer in evidence.answers if answer.verdict and answer.verdict[1])
    left.subtract({at: metrics["alerting"]["silenced"] for at, metrics in evidence.metrics.items()})
    for summary in evidence.summaries:
        if summary["type"] == "flows":
            left[int(summary["stream"].split(":")[1])] -= summary["flows"]["flows"]
    return [(at, count) for at, count in left.items() if count]


def _last_findings(summaries):
    last = {each["key"]: each for each in summaries if each["type"] in ("finding", "withdrawal")}
    return [each for each in last.values() if each["type"] == "finding"]


def _differences(ours, reference, fields):
    ours, theirs = (Counter(map(itemgetter(*fields), each)) for each in (ours, reference))
    return [*(("surplus", each) for each in ours - theirs), *(("missing", each) for each in theirs - ours)]
