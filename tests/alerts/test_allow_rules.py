from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from streamids.alerts.rules import AllowRule
from streamids.alerts.settings import AlertSettings
from streamids.errors import StreamidsError
from tests.alerts.traffic import HOST, NOON, UNANSWERED, Deployment, flow, scan


def test_one_rule_ends_a_known_scanner_s_alerts_and_counts_them():
    run = Deployment()
    rule = AllowRule.parse(f"network={HOST} side=source")
    run.summariser().allow(rule)
    run.restart()
    assert run.feed(scan()).messages == []
    assert run.summariser().status()["allow_rules"] == [
        {"id": rule.id, "rule": "network=10.0.0.5/32 side=source", "silenced": 200}
    ]
    assert len(run.feed([flow(src_ip="10.0.0.6", dst_ip=HOST)]).published()) == 1
    run.summariser().revoke(rule.id)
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
        ("port=443 expires=2100-01-01", {"time": None}, False),
    ],
)
def test_a_rule_silences_flows_that_meet_all_of_its_conditions(rule, fields, silenced):
    assert bool(Deployment(allow=[rule]).feed([flow() | fields]).messages) != silenced


def test_a_rule_expires_by_the_flows_own_times():
    run = Deployment()
    run.summariser().allow(AllowRule(port=445, expires=datetime.fromtimestamp(NOON + 150, UTC)))
    [alert] = run.feed(scan()).final()
    assert (alert["flows"], alert["first_time"]) == (50, NOON + 150)


def test_a_rule_keeps_its_id_when_it_is_stored_or_extended():
    rule = AllowRule.parse("port=22 network=10.0.0.0/8 expires=2030-01-31T12:00+02:00")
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
