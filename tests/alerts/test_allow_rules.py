from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from streamids.alerts.rule_matching import proposed_rule, would_silence
from streamids.alerts.rules import AllowRule
from streamids.alerts.settings import AlertSettings
from streamids.errors import StreamidsError
from tests.alerts.traffic import HOST, NOON, UNANSWERED, Deployment, finding, flow, listing, scan


def test_one_rule_ends_a_known_scanner_s_alerts_and_counts_them():
    run = Deployment()
    rule = AllowRule.parse(f"network={HOST} side=source")
    run.summariser().rules.allow(rule)
    run.restart()
    assert run.feed(scan()).messages == []
    assert run.summariser().status()["allow_rules"] == [
        {"id": rule.id, "rule": "network=10.0.0.5/32 side=source", "silenced": 200}
    ]
    assert len(run.feed([flow(src_ip="10.0.0.6", dst_ip=HOST)]).published()) == 1
    run.summariser().rules.revoke(rule.id)
    assert run.feed(scan()).final()[0]["kind"] == "scan"
    assert run.summariser().status()["silenced"] == 200


@pytest.mark.parametrize(
    ("rule", "fields", "silenced"),
    [
        ("network=10.0.0.0/24", {}, True),
        ("network=203.0.113.0/24", {}, True),
        ("network=10.0.1.0/24", {}, False),
        ("network=10.0.0.0/24 side=destination", {}, False),
        ("network=2001:db8::/32", {"dst_ip": "2001:db8:ffff::1"}, True),
        ("network=2001:db8::/32", {"dst_ip": "2001:db9::1"}, False),
        ("network=0.0.0.0/0", {"src_ip": "2001:db8::1", "dst_ip": None}, False),
        ("port=443 Protocol=TCP", {}, True),
        ("port=443 protocol=udp", {}, False),
        ("port=50000", {}, False),
        ("port=443", {"dst_port": None}, False),
        ("port=400-443", {}, True),
        ("port=444-500", {}, False),
        ("network=10.0.0.5 peer=203.0.113.9", {}, True),
        ("network=203.0.113.9 peer=10.0.0.5", {}, True),
        ("network=203.0.113.9 peer=10.0.0.5 side=source", {}, False),
        ("network=10.0.0.5 peer=203.0.113.10", {}, False),
        ("network=10.0.0.0/8 peer=10.0.0.0/8", {}, False),
        ("site='New York'", {}, True),
        ("site=Rome", {}, False),
        ("kind=unusual", {}, True),
        ("kind=beacon port=443", {}, False),
        ("domain=example.com port=443", {}, False),
        ("port=443 expires=2100-01-01", {"time": None}, False),
    ],
)
def test_a_rule_silences_flows_that_meet_all_of_its_conditions(rule, fields, silenced):
    assert bool(Deployment(allow=[rule], site=["New York"]).feed([flow() | fields]).messages) != silenced
    alerts = Deployment(site=["New York"]).feed([flow() | fields]).messages
    assert bool(would_silence(AllowRule.parse(rule), alerts)) == silenced


NAMED = finding(peer="evil.example", names=listing("a.evil.example", "b.evil.example"))


@pytest.mark.parametrize(
    ("rule", "found", "silenced"),
    [
        ("domain=*.Evil.example.", NAMED, True),
        ("domain=a.evil.example", NAMED, False),
        ("domain=vil.example", NAMED, False),
        ("domain=popular.example", finding(names=listing("popular.example")), False),
        ("kind=beacon network=10.0.0.5", NAMED, True),
        ("kind=upload network=10.0.0.5", NAMED, False),
        ("port=443", finding(services=listing("tcp/443", "tcp/22")), False),
        ("port=443 expires=2023-11-15T12:30", NAMED, False),
    ],
)
def test_a_rule_silences_a_finding_that_it_covers_whole(rule, found, silenced):
    assert bool(Deployment(allow=[rule]).tell(found).messages) != silenced


@pytest.mark.parametrize("raise_it", [lambda run: run.tell(NAMED), lambda run: run.feed(scan())])
def test_a_rule_made_from_an_alert_ends_it_and_no_other_until_it_is_removed(raise_it):
    run = raise_it(Deployment())
    [alert] = run.published()
    run.tell(finding(host="10.0.0.6"), finding(peer="other.example", names=listing("other.example")))
    rule = proposed_rule(alert, "it's ours")
    assert would_silence(rule, run.published()) == [alert]
    run.grouper.exemptions.rules.allow(rule)
    run.review().restart()
    assert (len(run.review().published()), run.messages[-1]["ended"]) == (2, f"Allowed by {rule.id}")
    assert run.grouper.allowed() == {rule.id: 1}
    run.grouper.exemptions.rules.revoke(rule.id)
    assert run.review().published()[0]["risk"] == alert["risk"]


def test_a_rule_expires_by_the_flows_own_times():
    run = Deployment()
    run.summariser().rules.allow(AllowRule(port=445, expires=datetime.fromtimestamp(NOON + 150, UTC)))
    [alert] = run.feed(scan()).final()
    assert (alert["flows"], alert["first_time"]) == (50, NOON + 150)


def test_a_rule_keeps_its_id_when_it_is_stored_or_extended():
    rule = AllowRule.parse("port=22 network=10.0.0.0/8 expires=2030-01-31T12:00+02:00 reason='a, b'")
    assert AllowRule.parse(str(rule)) == AllowRule.of(**rule.model_dump(mode="json")) == rule
    assert AllowRule.parse("network=10.0.0.0/8 port=22").id == rule.id
    assert AllowRule.parse("network=10.0.0.0/8 port=23").id != rule.id


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("", "needs a network, a port or a protocol"),
        ("expires=2030-01-01", "needs a network, a port or a protocol"),
        ("10.0.0.5", "give each condition once"),
        ("port=22 port=23", "give each condition once"),
        ("peer=10.0.0.5", "peer needs a network"),
        ("reason=none", "needs a network"),
        ("port=22 reason=it's", "not closed"),
        ("port=30-20", "port: .*range"),
        ("domain=https://example.com/", "not a domain"),
        ("domain=10.0.0.5", "not a domain"),
        ("kind=worm", "kind: .*beacon"),
        ("port=70000", "port: .*65535"),
        ("network=10.0.0.5/8", "no host bits"),
        ("host=10.0.0.5", "host: not one of network"),
        ("port=22 expires=soon", "expires"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(rule, cause):
    with pytest.raises(StreamidsError, match=cause):
        AllowRule.parse(rule)
    with pytest.raises(ValidationError, match=cause):
        AlertSettings(allow=[rule])


def test_the_digest_shows_what_warm_up_took_as_normal():
    warm = {"anomaly": False, "warming_up": True}
    calls = [flow(n, dst_port=6667, **UNANSWERED, **warm) for n in range(60)]
    run = Deployment()
    assert run.summariser().status()["warm_up_digest"] is None
    run.feed([*scan(40, state="SF", dst_packets=1, dst_bytes=9, **warm), *calls, flow(anomaly=False)], 7)
    run.restart()
    digest = run.summariser().status()["warm_up_digest"]
    assert (digest["flows"], digest["unanswered_share"]) == (100, 0.6)
    assert digest["services"] == [{"service": "tcp/6667", "flows": 60}, {"service": "tcp/445", "flows": 40}]
    assert digest["conversations"][0] == {
        "conversation": "10.0.0.5 -> 203.0.113.9 tcp/6667",
        "flows": 60,
        "unanswered": 60,
    }
    assert len(digest["conversations"]) == 8
    assert digest["sources"] == [{"source": HOST, "flows": 100, "unanswered": 60}]
