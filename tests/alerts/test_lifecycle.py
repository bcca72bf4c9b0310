import orjson
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamids.alerts import held
from streamids.alerts.assignment import MOST_GROUPS
from tests.alerts.traffic import (
    ANOMALOUS,
    NOON,
    UNANSWERED,
    VERDICT,
    Deployment,
    address,
    flow,
    flow_frame,
    normal,
    scan,
)
from tests.schemas import validator

HOUR = 3600


def statuses(run):
    return [message["status"] for message in run.messages]


def test_updates_are_paced_and_the_last_is_not_lost():
    run = Deployment()
    for _ in range(50):
        run.feed([flow()]).wait(0.5)
    run.wait(10)
    assert [message["flows"] for message in run.messages] == [1, 20, 40, 50]
    assert [message["revision"] for message in run.messages] == [1, 2, 3, 4]
    assert len(run.published()) == 1


def test_a_rise_in_severity_does_not_wait():
    run = Deployment().feed(scan(), 10)
    assert [message["severity"] for message in run.messages] == ["low", "medium"]


def test_a_quiet_alert_closes_and_a_later_flow_reopens_it():
    run = Deployment(alert_update_seconds=0).feed([flow(), *normal(0)]).feed(normal(1500))
    assert statuses(run) == ["open"]
    run.feed(normal(2000)).feed([*normal(5 * HOUR), flow(5 * HOUR)])
    assert statuses(run) == ["open", "closed", "open"]
    assert [alert["flows"] for alert in run.published()] == [2]


def test_a_flow_days_later_is_a_new_alert():
    assert len(Deployment().feed([flow()]).feed([*normal(72 * HOUR), flow(72 * HOUR)]).final()) == 2


def test_an_alert_closes_by_the_wall_clock_when_the_sensor_falls_silent():
    run = Deployment().feed([flow()]).wait(1799)
    assert statuses(run) == ["open"]
    assert statuses(run.wait(1)) == ["open", "closed"]
    assert run.grouper.finish() == []


@pytest.mark.parametrize("wild", [4e9 - NOON, -NOON, 1e300])
@pytest.mark.parametrize("anomaly", [False, True])
def test_one_wild_timestamp_neither_closes_nor_stretches_an_alert(wild, anomaly):
    run = Deployment(alert_update_seconds=0, alert_format="ecs").feed([flow(), *normal(1)])
    run.feed([flow(wild, anomaly=anomaly)]).feed(normal(2))
    alert = run.published()[0]
    assert (alert["status"], alert["first_time"]) == ("open", NOON)
    assert alert["last_time"] < NOON + 10
    assert run.feed(normal(HOUR)).published()[0]["status"] == "closed"


@pytest.mark.parametrize("off", [12 * HOUR, 26 * HOUR, 365 * 24 * HOUR])
def test_a_sensor_with_a_wrong_clock_neither_stretches_nor_moves_another_s_alert(off):
    wrong = scan(start=off)
    rows = [
        row for right, other in zip(scan(), wrong, strict=True) for row in (right, other, *normal(off, 3))
    ]
    alerts = Deployment().feed(rows, 50).final()
    assert sorted((each["first_time"] - NOON, each["flows"]) for each in alerts) == [(0, 200), (off, 200)]


def test_a_partition_that_is_hours_ahead_closes_no_alert_of_another():
    run = Deployment(alert_update_seconds=0).feed([flow(), *normal(0)])
    run.feed([flow(5 * HOUR, src_ip="10.0.0.6", dst_port=22)], partition=1).feed(
        normal(6 * HOUR), partition=1
    )
    assert [alert["status"] for alert in run.published()] == ["open", "closed"]


def test_ordinary_traffic_sends_nothing_and_explains_nothing():
    run = Deployment().feed([row for hour in range(5) for row in normal(hour * HOUR)], 5)
    assert run.summaries == run.explained == []
    assert run.published() == []


@pytest.mark.parametrize("direction", ["inbound", "outbound", None])
def test_a_batch_of_unrelated_spoofed_anomalies_costs_a_bounded_amount(direction):
    rows = [
        flow(n / 100, src_ip=address(n), dst_ip=address(n, 10), dst_port=n, direction=direction)
        for n in range(20_000)
    ]
    rows[12_345] |= {"src_bytes": 10**10, "score": 9.0, "sensor_id": "x" * 10**6}
    run = Deployment().feed(rows)
    assert len(run.summaries) <= MOST_GROUPS + 2
    assert max(len(orjson.dumps(message)) for message in run.summaries + run.messages) < 40_000
    assert len(run.explained) == 1
    assert run.explained[0] < MOST_GROUPS + 50
    alerts = run.final()
    assert sum(alert["flows"] for alert in alerts) == 20_000
    assert any(alert["src_bytes"] == 10**10 for alert in alerts)
    assert max(alerts, key=lambda alert: alert["flows"])["samples"] == []


def test_state_is_bounded_and_a_serious_alert_outlasts_the_noise(monkeypatch):
    monkeypatch.setattr(held, "MOST_LOW", 100)
    run = Deployment().feed(scan())
    run.feed([flow(n, src_ip=address(n, 11), dst_ip=address(n)) for n in range(300)], 50)
    assert len(run.grouper.dump()["held"]) == 101
    alerts = run.feed(scan(start=400)).final()
    assert (alerts[0]["flows"], len(alerts)) == (400, 301)
    assert {alert["status"] for alert in alerts} == {"closed"}


def records(count, **columns):
    return pl.DataFrame([columns | ANOMALOUS | {"sensor_id": None}] * count, schema_overrides=VERDICT)


def test_records_without_addresses_or_times_group_by_class_or_category_and_close_by_count():
    echo = records(3000, protocol_type="icmp", service="ecr_i", src_bytes=1032.0)
    named = records(10, protocol_type="tcp", service="private", src_bytes=0.0).with_columns(
        likely_class=pl.lit("neptune")
    )
    run = Deployment(alert_update_seconds=0).feed(pl.concat([echo, named]), 500, layout="kdd")
    first, second = run.published()
    assert first["summary"].startswith("3,000 unusual records of icmp ecr_i;")
    assert (first["first_time"], first["status"], second["likely_class"]) == (None, "open", "neptune")
    run.feed(echo.with_columns(anomaly=False), layout="kdd")
    assert {alert["status"] for alert in run.published()} == {"closed"}
    validator("alerts").validate(first)


def test_a_table_s_free_text_column_does_not_make_an_alert_of_every_record():
    table = pl.concat([records(1, user=f"user{n}") for n in range(400)])
    assert len(Deployment().feed(table, 50, layout="table").final()) <= 25


HOSTS = st.sampled_from(["10.0.0.1", "10.0.0.2", "2001:db8::1", "203.0.113.9", "a name", "", None])
FLOWS = st.builds(
    lambda fields, outcome, time, times: [flow(**fields, **outcome) | {"time": time}] * times,
    st.fixed_dictionaries(
        {
            "src_ip": HOSTS,
            "dst_ip": HOSTS,
            "dst_port": st.sampled_from([0, 80, 443, None]),
            "protocol": st.sampled_from(["tcp", "udp", "icmp", None]),
            "direction": st.sampled_from(["inbound", "outbound", "internal", None]),
            "src_bytes": st.sampled_from([0, 500, 2**62, None]),
            "duration": st.sampled_from([0.0, 1e300, None]),
            "threshold": st.sampled_from([0.0, 1.0]),
            "anomaly": st.booleans(),
        }
    ),
    st.sampled_from([{}, UNANSWERED, {"state": None, "dst_packets": None, "dst_bytes": None}]),
    st.one_of(st.none(), st.sampled_from([0, -5, 1e300]), st.floats(NOON, NOON + 3e5)),
    st.sampled_from([1, 1, 1, 3, 320]),
)


@settings(max_examples=30)
@given(st.lists(st.lists(FLOWS, min_size=1, max_size=6), min_size=1, max_size=6))
def test_every_anomaly_is_in_one_valid_alert_and_a_restart_changes_nothing(batches):
    steady, restarted = Deployment(), Deployment()
    frames = [flow_frame([row for rows in batch for row in rows]) for batch in batches]
    for number, frame in enumerate(frames):
        for run in (steady, restarted):
            run.feed(frame, partition=number % 2).wait(4)
        restarted.restart()
    alerts = steady.final()
    assert restarted.final() == alerts
    assert restarted.messages == steady.messages
    assert sum(alert["flows"] for alert in alerts) == sum(frame["anomaly"].sum() for frame in frames)
    for name, messages in (("alerts", alerts), ("internal.summaries", steady.summaries[:4])):
        for message in messages:
            validator(name).validate(message)
