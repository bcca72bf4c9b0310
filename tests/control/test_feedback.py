"""A known scanner raises an alert; one label, or one allow rule, ends it."""

import json

import polars as pl
import pytest

from streamids.alerts.shapes import native
from streamids.synthetic import attacks
from streamids.synthetic.scenarios import quiet
from tests.alerts.traffic import finding, listing
from tests.control.site import Site, unlabelled

TRAFFIC = quiet(4000)
NOW = TRAFFIC["time"].max()
SCANNER = TRAFFIC.filter("src_local")["src_ip"][0]


def scan(hours_later):
    return attacks.slow_scan(SCANNER, NOW + 3600 * hours_later, pause=2, seed=hours_later)


def flagged(verdicts):
    return sum(verdict["anomaly"] for verdict in verdicts)


def standing_scans(site):
    return [alert for alert in site.alerts().values() if alert["kind"] == "scan" and not alert["ended"]]


@pytest.fixture
def site(deployment):
    return Site(deployment, partitions=2)


def test_one_label_ends_an_alert_on_every_worker_and_a_correction_brings_it_back(site):
    for _ in range(2):
        site.start("--alert-format", "ecs")
    site.until(lambda: site.partitions_held() == [1, 1])
    for partition in (0, 1):
        site.feed(TRAFFIC, partition)
    first = flagged(site.feed(scan(1)))
    assert first > 100
    alerts = site.until(lambda: [each for each in map(native, site.read("alerts")) if each["flows"] > 100])

    assert "learns from" in site.run("label", alerts[-1]["id"], "benign", "--by", "night shift").stdout
    site.run("model", "unfreeze")  # confirmed only once the events before it are applied
    assert flagged(site.feed(scan(2), 0)) <= first / 10
    assert flagged(site.feed(scan(2), 1)) <= first / 10
    assert flagged(site.feed(attacks.upload(SCANNER, NOW + 9000, parts=5)))
    assert site.metrics(0)["cumulative"]["fp"] == len(site.lessons()) > 0
    assert site.metrics(1)["cumulative"]["labels"] == 0

    site.run("label", alerts[-1]["id"], "attack", "--class", "scan")
    site.run("model", "unfreeze")
    again = [verdict for verdict in site.feed(scan(3), 1) if verdict["anomaly"]]
    assert len(again) > 100
    assert again[-1]["attack_class"] == "scan"
    assert site.metrics(0)["cumulative"]["fp"] == 0
    assert site.read("labels")[0]["by"] == site.read("internal.control")[0]["by"] == "night shift"
    site.assert_fits_schema("labels")
    site.assert_fits_schema("internal.control")


def test_one_allow_rule_ends_an_alert_until_it_is_removed(site):
    site.start()
    site.feed(TRAFFIC)
    added = site.run("allow", "add", "--network", SCANNER, "--side", "source").stdout
    assert "in effect on 2 partitions" in added

    silenced = flagged(site.feed(scan(1)))
    assert silenced > 100
    (rule,) = map(json.loads, site.run("allow", "list", "--json").stdout.splitlines())
    assert (rule["id"], rule["silenced"]) == (added.split()[0], silenced)
    site.until(lambda: json.loads(site.run("allow", "list", "--json").stdout)["alerts"])
    assert not standing_scans(site)

    site.run("allow", "remove", rule["id"])
    assert "no allow rules" in site.run("allow", "list").stderr
    assert "No rule" in site.run("allow", "remove", rule["id"], check=False).stderr
    assert flagged(site.feed(scan(2))) > 100
    [alert] = site.until(lambda: [each for each in standing_scans(site) if each["drivers"]])
    assert alert["sources"]["top"][0]["value"] == SCANNER
    site.assert_fits_schema("internal.control")


def test_a_label_given_while_no_worker_runs_covers_the_flows_that_wait(site):
    site.send(unlabelled(pl.concat([TRAFFIC, scan(1)])))
    site.run("worker", "--until-end")
    alert = max(site.alerts().values(), key=lambda each: each["flows"])
    assert alert["flows"] > 100
    site.run("label", alert["id"], "benign")
    again = site.send(unlabelled(scan(2)))
    site.run("worker", "--until-end")
    assert flagged(site.read("verdicts")[-len(again) :]) <= alert["flows"] / 10


def test_a_label_or_a_rule_ends_a_finding_and_revisions_rise_after_a_reset(site):
    """The finding is one that only names show, so it has no flows to learn from."""
    found = finding("dns_tunnel", peer="evil.example", names=listing("a.evil.example"), flows=0)
    site.deployment.produce("internal.summaries", [json.dumps(found).encode()], 0)
    site.start()
    [name] = site.until(site.alerts)

    def is_ended(reason):
        return site.until(lambda: site.alerts()[name]["ended"] == reason)

    assert "the finding is ended" in site.run("label", name, "benign").stdout
    assert is_ended("Labelled benign")
    assert "the finding stands" in site.run("label", name, "attack").stdout
    assert is_ended(None)
    assert site.read("triage")[-1]["label"] == "attack"

    preview = site.run("allow", "add", name, "--preview").stdout
    assert "domain=evil.example" in preview
    assert "would silence 1 " in preview
    assert "no allow rules" in site.run("allow", "list").stderr
    rule = site.run("allow", "add", name, "--reason", "our own, honest").stdout.split()[0]
    assert is_ended(f"Allowed by {rule}")
    (listed,) = map(json.loads, site.run("allow", "list", "--json").stdout.splitlines())
    assert (listed["alerts"], listed["rule"].partition("reason=")[2]) == (1, "'our own, honest'")
    site.run("allow", "remove", rule)
    assert is_ended(None)
    site.assert_fits_schema("internal.control")

    site.stop()
    site.forget_snapshots()
    site.deployment.produce("internal.summaries", [json.dumps(found | {"risk": 90}).encode()], 0)
    site.run("worker", "--until-end", "--reset-models")
    revisions = [alert["revision"] for alert in site.read("alerts")]
    assert (revisions, site.alerts()[name]["risk"]) == (list(range(1, len(revisions) + 1)), 90)


def test_a_worker_takes_a_label_for_the_topic_of_another_with_its_prefix(site):
    [name, *_] = site.send(unlabelled(TRAFFIC[:200]))
    site.run("worker", "--until-end")
    site.run("label", name, "attack", "--wait", 0)
    site.run("label", f"{site.deployment.topic('verdicts')}:0:0", "attack", "--wait", 0)
    site.run("worker", "--until-end", "--topic", site.new_topic("other"))
    assert [lesson["id"] for lesson in site.lessons()] == [name]
    assert "not a topic that the workers read" in site.read("rejects")[0]["cause"]
