import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.web.charts import drawn
from streamids.web.health import Health
from streamids.web.warm_up import warm_up_digest
from tests.web.inputs import metrics


def health_of(messages):
    health = Health()
    for message in random.Random(0).sample(messages, len(messages)):
        health.add_metrics(message, 0)
    return health


def charts_of(messages, now, seconds=86_400):
    return {name: np.array(values) for name, values in health_of(messages).charts(seconds, now).items()}


def flows_in(charts):
    return charts["throughput"].sum() * (charts["time"][1] - charts["time"][0])


def test_charts_add_up_partitions_in_any_order_and_keep_drift_through_thinning():
    health = health_of(
        [metrics(at, at * (100 + 200 * part), part, at == 500) for at in range(5000) for part in (0, 1)]
    )
    charts = health.charts(seconds=86_400, now=4999)
    assert charts["throughput"][3:] == pytest.approx([400] * 117)
    assert charts["alert_rate"][3:] == pytest.approx([0.1] * 117)
    assert charts["lag"][-1] == 14
    assert np.isnan(charts["accuracy"][-1])
    drifted = np.compress(charts["drift"], charts["time"])
    assert 450 < min(drifted) <= max(drifted) < 700
    assert health.totals()["verdicts"] == 400 * 4999


def test_a_replay_within_one_second_is_drawn_whole():
    counts = [*range(200, 42_824, 200), 42_824]
    charts = charts_of([metrics(1000 + records / 1e5, records) for records in counts], now=1020)
    assert flows_in(charts) == pytest.approx(42_824)
    assert np.nanmax(charts["alert_rate"]) == pytest.approx(0.1)


def test_an_outage_is_no_traffic_and_no_scores():
    charts = charts_of([metrics(at, 100 * at) for at in (*range(1, 100), *range(250, 300))], now=300)
    outage = (charts["time"] > 110) & (charts["time"] < 240)
    assert not charts["throughput"][outage].any()
    assert np.isnan(charts["score_p99"][outage]).all()
    assert flows_in(charts) == pytest.approx(29_900)


def test_sampled_history_is_filled_in_but_for_its_outage():
    health = health_of([metrics(100, 100), metrics(500, 40_100), metrics(900, 40_300)])
    health.sampled_until = 1000
    charts = health.charts(86_400, 1000)
    assert np.interp([300, 700], charts["time"], charts["throughput"]) == pytest.approx([100, 0])


@given(st.lists(st.tuples(st.floats(0, 300), st.integers(1, 200)), min_size=1), st.floats(-5, 500))
def test_the_area_under_throughput_is_every_flow(steps, later):
    times, records = np.cumsum(steps, axis=0).T
    health = health_of([metrics(1e9 + at, count) for at, count in zip(times, records.tolist(), strict=True)])
    charts = health.charts(1e6, 1e9 + times[-1] + later)
    assert flows_in({name: np.array(each) for name, each in charts.items()}) == pytest.approx(
        records[-1], 1e-4
    )
    assert drawn(charts)[0]["svg"]


def test_f1_is_a_gap_without_attacks_and_pools_the_partitions():
    def judged(at, partition, **counts):
        message = metrics(at, 200, partition)
        return message | {"rolling": message["rolling"] | counts}

    charts = charts_of([judged(10, 0, fp=5, tn=95), judged(60, 0, tp=90), judged(60, 1, fn=20)], now=61)
    assert set(charts["f1"][np.isfinite(charts["f1"])]) == {0.9}
    assert 0.95 in charts["accuracy"]


def test_warm_up_adds_up_partitions():
    def digest(*sources):
        rows = [{"source": source, "flows": flows, "unanswered": flows // 2} for source, flows in sources]
        return {"alerting": {"warm_up_digest": {"flows": 1000, "unanswered_share": 0.25, "sources": rows}}}

    whole = warm_up_digest([digest(("a", 300), ("scanner", 250)), digest(("b", 300), ("scanner", 250)), {}])
    assert whole["flows"] == 2000
    assert whole["sources"][0] == {"value": "scanner", "flows": 500, "unanswered": 250}


@pytest.mark.parametrize(
    ("counts", "said"),
    [
        ([(0, 3, 0)], "All messages on flows were rejected"),
        ([(9000, 0, 0), (9010, 500, 0)], "Most of the latest messages"),
        ([(0, 0, 50)], "none is a flow"),
        ([(0, 500, 0), (0, 500, 0), (900, 500, 0)], ""),
        ([(9000, 0, 0), (9000, 1, 0)], ""),
    ],
)
def test_unusable_input_is_named(counts, said):
    warnings = health_of(
        [
            metrics(1000 * place, verdicts, rejected=rejected, skipped=skipped)
            for place, (verdicts, rejected, skipped) in enumerate(counts)
        ]
    ).warnings()
    assert [said in warning for warning in warnings] == [True] * bool(said)
