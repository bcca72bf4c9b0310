"""The page in headless Chromium beside a real worker, on Apache Kafka, with synthetic traffic."""

import re
import signal
from contextlib import ExitStack, closing

import orjson
import polars as pl
import pytest
from playwright.sync_api import expect

from streamids.synthetic import attacks, scenarios
from streamids.synthetic.connections import HOUR, in_log_order
from streamids.synthetic.zeek import write_zeek, zeek_lines
from tests.apache_kafka.deployment import Deployment, wait_for
from tests.programs import fetch
from tests.web.conftest import start_console
from tests.web.inputs import alert, metrics

BACKUP_HOST = "10.0.1.12"
# The detector's alert becomes a finding once the profiles have been searched.
UPLOAD = re.compile(f"[Uu]pload from {BACKUP_HOST}")


def test_an_alert_marked_benign_does_not_recur(deployment, console, page, tmp_path):
    quiet = scenarios.quiet(8000)
    end = quiet["time"].max()
    backup = attacks.upload(BACKUP_HOST, end + 60, megabytes=900, parts=6)
    next_backup = backup.with_columns(pl.col("time") + 24 * HOUR)

    def replay(flows):
        write_zeek(flows, tmp_path / "conn.log", labelled=False)
        deployment.run("replay", tmp_path / "conn.log")

    deployment.start("worker", "--alert-update-seconds=0", "--alert-format=ecs")
    page.goto(console().address)
    expect(page.locator("#alert-list")).to_contain_text("No alerts")
    replay(attacks.inject(quiet, backup))

    page.get_by_label("Search").fill(f"upload {BACKUP_HOST}")
    page.locator("#alert-list a").first.click()
    detail = page.locator("#detail")
    expect(detail.locator("h2")).to_contain_text(UPLOAD)
    expect(detail.get_by_role("img", name="Flows over time")).to_be_visible()
    detail.locator("h2").get_by_role("link", name=BACKUP_HOST).click()
    peer = backup["dst_ip"][0]
    expect(page.locator("#host")).to_contain_text(UPLOAD)
    expect(page.get_by_role("img", name="Bytes sent")).to_be_visible()
    page.locator(".card", has_text="Peers that it called").get_by_role("link", name=peer).click()
    expect(page.locator(".card", has_text="Hosts that called it: 1")).to_contain_text(BACKUP_HOST)
    report = orjson.loads(deployment.run("host", BACKUP_HOST, "--json").stdout)
    assert {row["value"]: row["flows"] for row in report["peers"]["top"]}[peer] == backup.height
    assert report["alerts"]
    assert UPLOAD.search(deployment.run("host", peer).stdout)

    page.get_by_role("link", name="Alerts", exact=True).click()
    page.get_by_label("Your name").fill("night shift")
    detail.get_by_role("button", name="Benign").click()
    expect(detail).to_contain_text("marked benign by night shift")
    wait_for(lambda: deployment.read("metrics")[-1]["cumulative"]["labels"])
    assert [each["label"] for each in wait_for(lambda: deployment.read("triage"))] == ["benign"]

    replay(in_log_order([next_backup]))
    sent = quiet.height + 2 * backup.height
    verdicts = wait_for(lambda: len(found := deployment.read("verdicts")) == sent and found)
    assert not any(verdict["anomaly"] for verdict in verdicts[-backup.height :])

    page.get_by_role("link", name="Label requests").click()
    page.locator("#request-table").get_by_label("Attack class").first.fill("probe")
    page.locator("#request-table").get_by_role("button", name="Attack").first.click()
    answer = wait_for(lambda: deployment.read("labels")[1:])[0]
    assert (answer["label"], answer["attack_class"], answer["by"]) == ("attack", "probe", "night shift")
    assert answer["id"] in {request["id"] for request in deployment.read("label-requests")}

    page.get_by_role("link", name="Health").click()
    expect(page.locator("#partition-table")).to_contain_text(f"{sent:,}")
    expect(page.get_by_role("img", name="Score against threshold")).to_be_visible()

    unheard_of = alert()
    deployment.produce("labels", [{"id": unheard_of["id"], "label": "benign"}])
    wait_for(lambda: deployment.read("rejects"))
    deployment.produce("alerts", [unheard_of])
    page.goto(f"{page.url.partition('#')[0]}#alerts/{unheard_of['id']}")
    expect(detail).to_contain_text("The worker refused a label")
    expect(detail.locator(".badge.state")).to_have_text("new")


def test_health_says_why_nothing_is_detected_and_its_totals_are_the_brokers(deployment, console, page):
    lines = zeek_lines(scenarios.quiet(6000), labelled=False)
    address, problem, totals = console().address, page.locator("#problem"), page.locator("#health-totals dd")

    def send(some):
        for partition in range(3):
            deployment.produce("flows", some[partition::3], partition)

    page.goto(f"{address}#health")
    expect(problem).to_contain_text("There is no topic")
    expect(problem).to_contain_text("No worker is running")
    deployment.run("topics", "--partitions=3")
    worker = deployment.start("worker")
    expect(problem).not_to_contain_text("No worker")
    expect(problem).to_contain_text("No traffic has arrived")
    send([b"not a flow"] * 3)
    expect(problem).to_contain_text(f"All messages on {deployment.topic('flows')} were rejected. The last:")

    send(lines[:3000])
    expect(totals).to_have_text(["3,003", "3,000", "3", "0", "0", "1"])
    expect(problem).to_be_hidden()
    worker.send_signal(signal.SIGTERM)
    worker.wait()
    send(lines[3000:])
    expect(totals).to_have_text(["6,003", "3,000", "3", "0", "3,000", "0"])
    expect(page.locator("#partition-table .badge")).to_have_text(["no worker"] * 3)
    for view in ("Alerts", "Hosts", "Label requests", "Health"):
        page.get_by_role("link", name=view).first.click()
        expect(page.locator("nav [aria-current]")).to_contain_text(view)
        expect(problem).to_contain_text("nothing is being detected. Messages waiting: 3,000.")

    host = orjson.loads(lines[0])["id.orig_h"]
    from_snapshot = orjson.loads(deployment.run("host", host, "--json").stdout)["flows"]
    assert from_snapshot == sum(f'"{host}"'.encode() in line for line in lines[:3000])

    deployment.start("worker")
    expect(totals).to_have_text(["6,003", "6,000", "3", "0", "0", "1"])
    expect(problem).to_be_hidden()
    charts = orjson.loads(fetch(f"{address}api/health")[1])["charts"]
    assert sum(charts["throughput"]) * (charts["time"][1] - charts["time"][0]) == pytest.approx(6000, abs=1)
    assert max(filter(None, charts["lag"])) >= 3000

    a_month_on = scenarios.quiet(6000).tail(900).with_columns(pl.col("time") + 30 * 24 * HOUR)
    send(zeek_lines(a_month_on, labelled=False))
    expect(problem).to_contain_text(f"On {deployment.topic('flows')}, flow times jumped ahead by 30 days")


def test_a_recreated_topic_and_an_emptied_kafka_are_read_from_their_start(new_broker, page, tmp_path):
    def publish(count, verdicts):
        deployment.run("topics")
        alerts = [alert(f"10.{count}.0.{number}") for number in range(count)]
        deployment.produce("alerts", alerts)
        deployment.produce("metrics", [metrics(1e9, verdicts)])
        expect(page.locator("#alert-list a", has_text=f"from 10.{count}.")).to_have_count(count)
        expect(page.locator("#alert-list a")).to_have_count(count)
        expect(page.locator("#totals dd").first).to_have_text(str(verdicts))

    with new_broker() as broker, ExitStack() as stack:
        deployment = stack.enter_context(closing(Deployment(broker.address, tmp_path)))
        page.goto(start_console(deployment).address)
        publish(3, verdicts=600)
        deployment.admin.delete_topics([topic := deployment.topic("alerts")])[topic].result()
        publish(5, verdicts=800)
        broker.kill()
        expect(page.locator("#problem")).to_contain_text("Kafka")
        expect(page.locator("#totals")).to_contain_text("Lag?")
        with new_broker(port=broker.address.rpartition(":")[2]):
            publish(2, verdicts=200)
            expect(page.locator("#problem")).not_to_contain_text("Kafka")
            stack.close()
