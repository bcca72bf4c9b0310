import math
import random

import pytest

from streamids.web import picture as limits
from streamids.web.picture import Picture


def metrics(second, partition=0, rate=100, drift=False):
    return {
        "topic": "flows",
        "partition": partition,
        "layout": "flow",
        "time": second,
        "lag": 7,
        "threshold": 1.0,
        "verdicts": rate * second,
        "rejected": 0,
        "skipped": 0,
        "model": {"warm_up": 1, "drift": drift},
        "cumulative": {"records": rate * second, "warming_up": 0, "anomalies": rate * second // 10},
        "rolling": {"score_p50": 0.2, "score_p99": 0.9, "accuracy": None, "f1": None},
    }


def test_charts_add_up_partitions_in_any_order_and_keep_drift_through_thinning():
    picture = Picture()
    messages = [
        metrics(second, part, 100 + 200 * part, second == 500) for second in range(5000) for part in (0, 1)
    ]
    random.Random(0).shuffle(messages)
    for message in messages:
        picture.add_metrics(message, 0)

    charts = picture.charts(seconds=86_400, now=5000)
    assert charts["throughput"][3:] == pytest.approx([400] * 117)
    assert charts["alert_rate"][3:] == pytest.approx([0.1] * 117)
    assert charts["lag"][-1] == 14
    assert math.isnan(charts["accuracy"][-1])
    drifted = [time for time, drift in zip(charts["time"], charts["drift"], strict=True) if drift]
    assert 500 < min(drifted) <= max(drifted) < 700
    assert picture.totals()["verdicts"] == 400 * 4999


def test_a_full_queue_drops_low_alerts_first(monkeypatch):
    monkeypatch.setattr(limits, "MOST_ALERTS", 10)
    picture, nobody = Picture(), {"top": []}
    for number in range(100):
        alert = dict.fromkeys(
            ("title", "summary", "kind", "status", "direction", "likely_class", "flows", "last_time")
        )
        alert |= {"id": f"alert-{number}", "revision": 1, "updated": number, "risk": 1, "samples": []}
        alert |= {
            "severity": "low" if number else "high",
            "sources": nobody,
            "destinations": nobody,
            "services": nobody,
        }
        picture.add_alert(alert, 0)
    assert picture.alerts()["total"] <= 11
    assert picture.alert("alert-0")
    assert picture.alert("alert-99")
