"""The one object that sums up a run."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from streamids.metrics.measures import confusion_measures, ratio
from streamids.pipeline.output import Message

_COUNTS = ("warming_up", "anomalies", "labels", "tp", "fp", "tn", "fn")


def summarise(reports: Sequence[Message], alerts: Iterable[Message]) -> Message:
    """`reports` holds one stream's last metrics message for each of its layouts."""
    last = max(reports, key=lambda report: report["verdicts"] + report["rejected"] + report["skipped"])
    counts = {name: last[name] for name in ("verdicts", "rejected", "skipped")}
    severities = Counter(alert["severity"] for alert in alerts if not alert["ended"])
    used = [report for report in reports if report["cumulative"]["records"]] or [last]
    return {
        "detector": last["detector"],
        **(used[0]["cumulative"] if len(used) == 1 else _pooled([report["cumulative"] for report in used])),
        "records": sum(counts.values()),
        **counts,
        "alerts": severities.total(),
        "alerts_by_severity": dict(severities),
        "models": {report["layout"]: report["model"] for report in used if report["layout"]},
        "alerting": last.get("alerting"),
    }


def _pooled(sections: Sequence[Message]) -> Message:
    """Counts add up across layouts. Scores of different models do not compare, so they give null."""
    total = {name: sum(section[name] for section in sections) for name in ("records", *_COUNTS)}
    measures: dict[str, Any] = confusion_measures(total["tp"], total["fp"], total["tn"], total["fn"])
    measures["alert_rate"] = ratio(total["anomalies"], total["records"] - total["warming_up"])
    known = {name: float(value) for name, value in measures.items() if not math.isnan(value)}
    return dict.fromkeys(sections[0]) | total | known
