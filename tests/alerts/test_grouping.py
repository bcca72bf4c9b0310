import random

import pytest

from streamids.alerts.alert import is_alert_id
from streamids.alerts.fields import listed
from tests.alerts.traffic import (
    HOST,
    REMOTE,
    SERVER,
    UNANSWERED,
    Deployment,
    address,
    by_time,
    flow,
    inbound,
    scan,
)
from tests.schemas import validator

NTP = {"protocol": "udp", "dst_port": 123}
BATCHES = pytest.mark.parametrize("batch", [3, 40, None])


def beacon(count=60, every=60, **fields):
    return [flow(n * every, **fields) for n in range(count)]


def unrelated(count, every=200, **fields):
    return [flow(n * every, dst_ip=address(n), **fields) for n in range(count)]


def kinds(alerts):
    return sorted(alert["kind"] for alert in alerts)


def test_an_alert_names_its_flow_and_what_drove_it():
    run = Deployment().feed([flow()])
    [alert] = run.messages
    validator("alerts").validate(alert)
    assert is_alert_id(alert["id"])
    assert not is_alert_id("alert-topic:0:7")
    assert (alert["status"], alert["severity"], alert["flows"]) == ("open", "low", 1)
    assert alert["summary"] == (
        "10.0.0.5 made 1 connection to 203.0.113.9 on tcp/443; unusual in bytes sent (500, expected 40)."
    )
    [sample] = alert["samples"]
    assert (sample["id"], sample["sensor_id"]) == ("flows:0:0", "C1")
    assert sample["example"]["features"] == {"src_bytes": 6.2, "state": "SF"}


@BATCHES
def test_a_sweep_is_one_alert(batch):
    [alert] = Deployment().feed(scan(), batch).final()
    assert (alert["kind"], alert["flows"], alert["title"]) == ("scan", 200, f"Scan from {HOST}")
    assert alert["destinations"]["count"] == len(listed(alert["destinations"])) == 200
    assert alert["severity"] == "medium"


def test_a_count_past_the_listed_values_is_estimated():
    [alert] = Deployment().feed(scan(5000), 700).final()
    assert len(listed(alert["destinations"])) == 256
    assert alert["destinations"]["count"] == pytest.approx(5000, rel=0.1)


@BATCHES
def test_a_port_scan_includes_the_open_ports_that_it_found(batch):
    rows = [flow(n, dst_port=n, **({} if n in (22, 80, 111) else UNANSWERED)) for n in range(1, 151)]
    [alert] = Deployment().feed(rows, batch).final()
    assert (alert["kind"], alert["flows"], alert["unanswered"]) == ("scan", 150, 147)


@BATCHES
@pytest.mark.parametrize("direction", ["inbound", "internal", None])
@pytest.mark.parametrize("outcome", [UNANSWERED, {"state": "SF", "dst_packets": 3, "dst_bytes": 300}])
def test_a_flood_from_many_sources_is_one_alert(batch, direction, outcome):
    [alert] = Deployment().feed(inbound(600, 0.02, direction=direction, **outcome), batch).final()
    assert (alert["kind"], alert["flows"]) == ("flood", 600)
    assert alert["severity"] != "low"
    assert alert["destinations"]["top"] == [{"value": SERVER, "flows": 600}]


@pytest.mark.parametrize("batch", [40, None])
def test_a_flood_that_is_partly_answered_is_one_alert(batch):
    answered = {"state": "S1", "dst_packets": 1, "dst_bytes": 60}
    rows = [row | answered if n % 3 else row for n, row in enumerate(inbound(1500, 0.02))]
    [alert] = Deployment().feed(rows, batch).final()
    assert (alert["kind"], alert["flows"]) == ("flood", 1500)


@BATCHES
def test_probes_make_one_low_alert_per_target_per_day(batch):
    rows = [
        row | {"dst_ip": f"10.0.0.{n % 2}", "dst_port": n, "score": 100.0}
        for n, row in enumerate(inbound(200, 600))
    ]
    alerts = Deployment().feed(rows, batch).final()
    assert {(alert["kind"], alert["severity"]) for alert in alerts} == {("probes", "low")}
    days = [(alert["destinations"]["top"][0]["value"], alert["last_time"] // 86_400) for alert in alerts]
    assert len(days) == len(set(days)) == 4


def test_a_fast_port_scan_from_the_internet_is_still_only_probes():
    rows = [row | {"src_ip": REMOTE, "dst_port": n} for n, row in enumerate(inbound(5000, 0.001))]
    [alert] = Deployment().feed(rows).final()
    assert (alert["kind"], alert["severity"]) == ("probes", "low")


def test_probes_of_a_whole_network_make_a_bounded_number_of_alerts():
    rows = [row | {"dst_ip": address(n, 10)} for n, row in enumerate(inbound(2000, 1))]
    flood, probes = Deployment().feed(by_time(rows, inbound(900, 0.05, 1000)), 500).final()
    assert (flood["kind"], probes["kind"], flood["flows"] + probes["flows"]) == ("flood", "probes", 2900)


@BATCHES
def test_repeated_connections_and_uploads_stand_apart_and_are_low(batch):
    upload = flow(900, dst_ip="203.0.113.77", src_bytes=4 * 10**10, score=1000.0)
    alerts = Deployment().feed(by_time(unrelated(3), beacon(600), [upload], scan(60, 50)), batch).final()
    assert kinds(alerts) == ["repeated", "scan", "unusual", "unusual", "unusual", "upload"]
    assert [alert["kind"] for alert in alerts if alert["severity"] != "low"] == ["scan"]


@pytest.mark.parametrize(
    ("every", "fields", "severity"),
    [(1, {}, "medium"), (60, {}, "low"), (1, {"direction": "internal"}, "low"), (1, NTP, "low")],
)
def test_rapid_calls_to_an_outside_host_that_never_answers_are_suspicious(every, fields, severity):
    [alert] = Deployment().feed(beacon(150, every, **UNANSWERED, **fields)).final()
    assert alert["severity"] == severity


def test_flows_like_a_labelled_attack_are_medium():
    [alert] = Deployment().feed(beacon(3, likely_class="c2")).final()
    assert (alert["severity"], alert["likely_class"]) == ("medium", "c2")


@pytest.mark.parametrize("seed", range(3))
def test_the_alerts_do_not_depend_on_the_size_of_batches(seed):
    draw = random.Random(seed)
    noise = [
        flow(
            draw.uniform(0, 80_000),
            src_ip=address(draw.randrange(12), 11),
            dst_ip=address(draw.randrange(30)),
            dst_port=draw.choice([22, 53, 443]),
            **draw.choice([{}, {}, UNANSWERED]),
        )
        for _ in range(300)
    ]
    rows = by_time(noise, scan(100, 30), beacon(), inbound(40, 600, dst_port=23), inbound(400, 0.1, 7195))
    fields = ("title", "risk", "flows", "first_time", "last_time", "services", "destinations", "timeline")

    def outcome(batch):
        return sorted(
            str([alert[name] for name in fields]) for alert in Deployment().feed(rows, batch).final()
        )

    assert outcome(7) == outcome(64) == outcome(None)


@BATCHES
def test_a_beacon_alone_keeps_the_id_of_its_first_flow(batch):
    [first] = Deployment().feed(beacon(1)).messages
    [alert] = Deployment().feed(beacon(), batch).final()
    assert (alert["id"], alert["kind"], alert["flows"]) == (first["id"], "repeated", 60)


def test_days_of_unrelated_flows_never_add_up_to_more_than_low():
    to_one_server = [flow(n * 600, src_ip=address(n % 50, 10), dst_ip=SERVER) for n in range(400)]
    alerts = Deployment().feed(by_time(unrelated(400, 600), to_one_server), 40).final()
    assert {alert["severity"] for alert in alerts} == {"low"}
    assert len(alerts) <= 2 * 4


def test_many_hosts_doing_the_same_thing_are_one_alert():
    backups = [
        flow(n * 30, src_ip=address(n, 10), dst_ip=SERVER, src_bytes=10**9, direction="internal")
        for n in range(40)
    ]
    [alert] = Deployment().feed(backups, 1).final()
    assert alert["sources"]["count"] == 40


def test_a_flood_matters_more_when_it_leaves_the_network():
    out, within = (
        Deployment().feed(beacon(900, 0.05, direction=way, **UNANSWERED)).final()[0]
        for way in ("outbound", "internal")
    )
    assert out["risk"] > within["risk"] >= 40


@pytest.mark.parametrize("batch", [40, None])
def test_eight_partitions_that_lag_by_hours_give_the_same_alerts_as_one(batch):
    rows = by_time(beacon(240), scan(400, 30), inbound(4000, 0.005, 5000))
    spread = Deployment()
    for partition in range(8):
        spread.feed(rows[partition::8], batch, partition)
    assert kinds(spread.final()) == kinds(Deployment().feed(rows).final()) == ["flood", "repeated", "scan"]


@BATCHES
def test_a_scan_does_not_hide_in_an_old_alert_that_may_have_been_dismissed(batch):
    run = Deployment().feed([flow(**UNANSWERED)])
    [old] = run.published()
    alerts = run.feed(scan(start=7200), batch).final()
    assert kinds(alerts) == ["scan", "unusual"]
    assert (alerts[1]["id"], alerts[1]["severity"]) == (old["id"], "low")


@pytest.mark.parametrize("batch", [40, None])
def test_a_flood_stands_apart_from_the_day_s_probes(batch):
    rows = by_time(inbound(40, 600, dst_port=23), inbound(1500, 0.02, 7201))
    flood, probes = Deployment().feed(rows[:13]).feed(rows[13:1513], batch).feed(rows[1513:]).final()
    assert (flood["kind"], probes["kind"], probes["severity"]) == ("flood", "probes", "low")
    assert flood["last_time"] - flood["first_time"] < 60


def test_a_one_way_sensor_s_replies_join_the_alert_of_their_calls():
    one_way = {"state": None, "dst_bytes": None, "dst_packets": None}
    back = {"src_ip": REMOTE, "dst_ip": HOST, "src_port": 443, "dst_port": 50_000, "direction": "inbound"}
    rows = by_time(beacon(**one_way), beacon(**one_way, **back, reply=True, src_bytes=2000))
    [alert] = Deployment().feed(rows, 7).final()
    assert (alert["title"], alert["direction"]) == (
        f"Repeated connections from {HOST} to {REMOTE}",
        "outbound",
    )
    assert f"{HOST} made 60 connections" in alert["summary"]
    assert (alert["src_bytes"], alert["dst_bytes"]) == (60 * 500, 60 * 2000)
    assert Deployment(allow=["port=443"]).feed(rows).messages == []


def test_failing_calls_to_a_pool_of_servers_are_not_an_alert_each():
    servers = [beacon(30, 120, dst_ip=address(n), **NTP, **UNANSWERED) for n in range(30)]
    for batch in (50, None):
        [alert] = Deployment().feed(by_time(*servers), batch).final()
        assert (alert["flows"], alert["severity"]) == (900, "low")


def test_probes_stay_low_on_a_public_network_that_is_not_set_as_home():
    insistent = beacon(100, 60, src_ip=REMOTE, dst_ip=SERVER, direction="external", **UNANSWERED)
    crowd = [row | {"dst_port": n} for n, row in enumerate(inbound(300, 30, -3000, direction="external"))]
    [alert] = Deployment().feed(by_time(crowd, insistent), 20).final()
    assert (alert["kind"], alert["severity"]) == ("probes", "low")
