import random

import pytest
from pydantic import ValidationError

from streamids.alerts import held
from streamids.alerts.fields import listed
from streamids.alerts.settings import AlertSettings
from tests.alerts.traffic import (
    HOST,
    NOON,
    UNANSWERED,
    Deployment,
    address,
    by_time,
    finding,
    flow,
    listing,
    scan,
    withdrawal,
)
from tests.schemas import validator


def test_a_finding_is_an_alert_whose_id_follows_from_its_key():
    found = finding(peer="evil.example", names=listing("c2.evil.example"))
    [alert] = Deployment().tell(found).messages
    validator("alerts").validate(alert)
    assert (alert["kind"], alert["severity"], alert["evidence"]) == ("beacon", "high", {"calls": 60})
    assert alert["names"]["top"][0]["value"] == "c2.evil.example"
    assert Deployment().tell(found | {"flows": 99}).messages[0]["id"] == alert["id"]


def test_a_repeated_finding_publishes_nothing():
    run = Deployment(alert_update_seconds=0).tell(finding())
    run.restart()
    assert len(run.tell(finding()).wait(60).messages) == 1


def test_a_finding_s_risk_may_fall_and_a_withdrawal_ends_it():
    run = Deployment().tell(finding()).tell(finding(risk=45)).tell(withdrawal(finding()))
    assert [(each["severity"], each["status"]) for each in run.messages] == [
        ("high", "open"),
        ("medium", "open"),
        ("low", "closed"),
    ]
    assert run.messages[-1]["summary"].startswith("Withdrawn")
    assert run.tell(finding()).published()[0]["ended"] is None
    assert Deployment().tell(withdrawal(finding())).messages == []


def calls(count=30, start=0, **fields):
    return [flow(start + n * 60, **fields) for n in range(count)]


def scanning(host, targets, **fields):
    listings = {"destinations": listing(*targets), "services": listing("tcp/445")}
    return finding(
        "scan", host, None, **{"direction": "internal", "risk": 55, "flows": 25} | listings | fields
    )


LOOKUPS = {"dst_ip": "10.0.0.53", "dst_port": 53, "protocol": "udp", "direction": "internal"}
ROTATING = [address(n) for n in range(3)]
SEEN_TWICE = {
    "beacon": (calls(), finding()),
    "dead beacon": (calls(**UNANSWERED), finding()),
    "over midnight": (calls(start=12 * 3600 - 600), finding()),
    "rotating addresses": (
        [row | {"dst_ip": ROTATING[n % 3]} for n, row in enumerate(calls())],
        finding(peer="evil.example", destinations=listing(*ROTATING), names=listing("evil.example")),
    ),
    "fast tunnel": (
        [flow(n / 10, **LOOKUPS) for n in range(400)],
        finding("dns_tunnel", peer="evil.example", destinations=listing(), names=listing("x.evil.example")),
    ),
    "sweep": (scan(), scanning(HOST, [address(n + 256, 10) for n in range(25)])),
    "port scan": (
        [flow(n, dst_port=n, **({} if n == 22 else UNANSWERED)) for n in range(1, 60)],
        finding("scan", services=listing(*(f"tcp/{n}" for n in range(1, 9)))),
    ),
    "guessing": (
        [flow(n, src_ip=address(n % 5), dst_ip=HOST, dst_port=22, direction="inbound") for n in range(90)],
        finding(
            "password_guessing",
            sources=listing(*map(address, range(5))),
            destinations=listing(HOST),
            services=listing("tcp/22"),
            direction="inbound",
        ),
    ),
}


@pytest.mark.parametrize("found_after", [0, 0.5, 1])
@pytest.mark.parametrize("name", SEEN_TWICE)
def test_what_both_the_model_and_a_finding_saw_is_one_alert(name, found_after):
    rows, found = SEEN_TWICE[name]
    run, split = Deployment(), int(len(rows) * found_after)
    run.feed(rows[:split], 7).tell(found).restart()
    [alert] = run.feed(rows[split:], 7).final()
    validator("alerts").validate(alert)
    assert (alert["kind"], alert["risk"], alert["max_score"]) == (found["kind"], found["risk"], 2)
    assert all("example" in sample for sample in alert["samples"])


@pytest.mark.parametrize("order", [1, -1])
def test_the_model_s_flows_follow_a_finding_that_gets_a_name(order):
    named = finding(peer="evil.example", names=listing("evil.example"))
    run = Deployment().tell(finding()).feed(calls())
    [alert] = run.tell(*[withdrawal(finding()), named][::order]).final()
    assert (alert["peer"], len(alert["samples"])) == ("evil.example", 8)
    [alert] = run.tell(withdrawal(named)).final()
    assert (alert["kind"], alert["flows"]) == ("repeated", 30)


def test_a_finding_goes_on_under_the_id_of_the_model_s_alert():
    run = Deployment().feed(calls()).tell(finding())
    first, second = run.messages
    assert (second["id"], second["revision"], second["severity"]) == (first["id"], 2, "high")


@pytest.mark.parametrize(
    "other",
    [{"src_ip": "10.0.0.6"}, {"dst_ip": "203.0.113.10"}, {"dst_port": 22}, {"time": NOON + 365 * 86_400}],
)
def test_a_finding_takes_no_other_flows(other):
    scanner = scanning(HOST, map(address, range(9)), direction="outbound", services=listing("tcp/443"))
    alerts = Deployment().tell(finding(), scanner).feed([flow() | other]).final()
    assert [alert["kind"] for alert in alerts] == ["beacon", "scan", "unusual"]


@pytest.mark.parametrize("batch", [5, None])
@pytest.mark.parametrize("found_first", [False, True])
def test_a_label_on_a_pool_cannot_reach_a_beacon_that_has_its_own_alert(batch, found_first):
    backups = [flow(n * 30, src_ip=address(n, 11), src_bytes=10**8) for n in range(40)]
    run = Deployment().tell(*[finding()] * found_first).feed(by_time(backups, calls(60, score=9.0)), batch)
    beacon, pool = run.tell(finding()).final()
    assert (beacon["kind"], pool["kind"], pool["severity"]) == ("beacon", "upload", "low")
    assert pool["samples"]
    assert HOST not in {sample["src_ip"] for sample in pool["samples"]}


def test_flows_just_after_a_finding_form_no_pool_with_those_that_it_has_claimed():
    def others(*numbers):
        return [flow(2000 + number, dst_ip=address(number), **UNANSWERED) for number in numbers]

    apart = Deployment().feed(calls(**UNANSWERED) + others(1, 2)).tell(finding()).feed(others(3))
    at_once = Deployment().tell(*apart.summaries)
    titles = [sorted(alert["title"] for alert in run.final()) for run in (apart, at_once)]
    assert titles[0] == titles[1]
    assert len(titles[0]) == 4


@pytest.mark.parametrize("batch", [150, None])
@pytest.mark.parametrize("outcome", [UNANSWERED, {}])
def test_a_worm_is_one_incident_and_hides_nothing(monkeypatch, batch, outcome):
    monkeypatch.setattr(held, "MOST_LOW", 50)
    monkeypatch.setattr(held, "MOST_SERIOUS", 50)
    draw, hosts = random.Random(0), [address(n + 256, 10) for n in range(400)]
    targets = {host: draw.sample(hosts, 25) for host in hosts}
    inside = {"dst_port": 445, "direction": "internal", **outcome}
    probes = [
        flow(draw.uniform(0, 600), src_ip=one, dst_ip=other, **inside)
        for one in hosts
        for other in targets[one]
    ]
    run = Deployment().feed(calls()).tell(finding()).feed(by_time(probes), batch)
    for host in hosts:
        run.tell(scanning(host, targets[host]))
    run.restart()
    sent = len(run.wait(60).messages)
    assert len(run.tell(*(scanning(host, targets[host]) for host in hosts)).wait(60).messages) == sent
    alerts = run.feed(calls(start=1800)).final()
    worm, beacon = sorted(
        (each for each in alerts if each["severity"] != "low"), key=lambda each: each["title"]
    )
    assert (beacon["kind"], beacon["severity"]) == ("beacon", "high")
    assert (worm["title"], worm["flows"]) == ("400 hosts are scanning tcp/445", 10_000)
    assert set(listed(worm["sources"])) == set(hosts)
    validator("alerts").validate(worm)


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_worm_is_one_incident_in_any_order_and_an_earlier_scanner_is_not(seed):
    def at(host, minute):
        return scanning(host, [HOST], first_time=NOON + 60 * minute, last_time=NOON + 60 * minute + 300)

    found = [at(HOST, -180), *(at(address(n, 11), 3 * n) for n in range(150))]
    random.Random(seed).shuffle(found)
    assert [alert["sources"]["count"] for alert in Deployment().tell(*found).final()] == [150, 1]


def test_a_benign_label_ends_a_finding_until_it_is_corrected_or_changes_kind():
    run = Deployment().tell(finding())
    run.grouper.exemptions.label(finding()["key"], "beacon", benign=True)
    run.review().restart()
    run.tell(finding(flows=99)).feed(calls()).wait(60)
    assert [each["ended"] for each in run.messages] == [None, "Labelled benign"]
    assert run.tell(finding() | {"kind": "indicator"}).published()
    assert not run.tell(finding(flows=100)).wait(60).published()
    run.grouper.exemptions.label(finding()["key"], "beacon", benign=False)
    assert [(each["risk"], each["flows"]) for each in run.review().published()] == [(70, 100)]


def test_two_sites_with_one_address_share_no_alert():
    run = Deployment(site=["a=paris", "b=rome"]).feed(calls(), topic="a").feed(calls(), 7, 1, topic="b")
    assert [(each["site"], each["flows"]) for each in run.wait(60).published()] == [
        ("paris", 30),
        ("rome", 30),
    ]
    alerts = run.tell(finding(site="rome")).final()
    assert [(each["site"], each["kind"]) for each in alerts] == [("rome", "beacon"), ("paris", "repeated")]


def test_alerts_name_their_site_and_topics():
    [alert] = Deployment(site=["flows=paris", "rome"]).feed([flow()]).messages
    assert (alert["site"], alert["topics"]) == ("paris", ["flows"])
    assert AlertSettings(site=["flows=paris", "rome"]).site_of("file") == "rome"
    assert AlertSettings().site_of("flows") is None


@pytest.mark.parametrize("sites", [["a", "b"], ["t=a", "t=b"], ["t="], ["=a"], ["a\x1b"]])
def test_an_unclear_site_is_refused(sites):
    with pytest.raises(ValidationError):
        AlertSettings(site=sites)
