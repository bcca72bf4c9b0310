"""Findings through a live worker, and through the Python API."""

import streamids
from tests.apache_kafka.deployment import wait_for
from tests.findings.records import DOMAIN, HOST, MINUTE, SERVER, conn, every, tls
from tests.schemas import validator

CALLS = [conn(at) for at in every(MINUTE, hours=1.5, jitter=0.2)]
NAMES = tls(CALLS, DOMAIN)[len(CALLS) :]


def test_a_live_worker_alerts_within_an_hour_and_carries_its_profiles_through_a_crash(deployment, tmp_path):
    def standing():
        latest = {alert["id"]: alert for alert in deployment.read("alerts")}
        return [alert for alert in latest.values() if alert["severity"] != "low"]

    def sole(condition):
        return wait_for(lambda: len(alerts := standing()) == 1 and condition(alerts[0]) and alerts[0], 180)

    def start():
        topics = ("--topic", deployment.topic("conn"), "--topic", deployment.topic("ssl"))
        return deployment.start(
            "worker", *topics, "--session-timeout", 6, "--site", "hq", "--indicators", listed
        )

    (listed := tmp_path / "indicators.txt").write_text("")
    deployment.create("conn", 2)
    deployment.create("ssl")
    worker = start()
    for partition in range(2):
        deployment.produce("conn", CALLS[partition:56:2], partition)
    first = sole(lambda alert: alert["flows"] == 56)
    validator("alerts").validate(first)
    assert (first["kind"], first["site"], first["peer"]) == ("beacon", "hq", SERVER)
    assert first["sources"]["top"][0]["value"] == HOST
    assert {sample["id"] for sample in first["samples"]} <= {
        each["id"] for each in deployment.read("verdicts")
    }

    worker.kill()
    deployment.produce("conn", CALLS[56:])
    deployment.produce("ssl", NAMES)
    start()
    named = sole(lambda alert: alert["peer"] == DOMAIN and alert["flows"] == len(CALLS))
    listed.write_text(DOMAIN)
    assert sole(lambda alert: alert["kind"] == "indicator")["id"] == named["id"]


def test_the_api_finds_a_beacon_during_warm_up_from_names_fed_first():
    detector = streamids.Detector()
    assert detector.feed(NAMES)["score"].is_null().all()
    assert detector.feed(CALLS)["warming_up"].all()
    [alert] = detector.alerts()
    assert (alert["kind"], alert["peer"], alert["flows"]) == ("beacon", DOMAIN, len(CALLS))
