"""The page in headless Chromium, on Apache Kafka, with synthetic traffic."""

import functools
import http.server
import threading

import orjson
import polars as pl
import pytest
from playwright.sync_api import expect

from streamids.evaluation.run import FileRun
from streamids.formats.records import FLOW, Parsed, Records
from streamids.pipeline.settings import StreamSettings
from streamids.synthetic import attacks, scenarios
from streamids.synthetic.connections import HOUR, in_log_order
from streamids.synthetic.zeek import write_zeek
from tests.apache_kafka.deployment import wait_for
from tests.programs import fetch, streamids

TOKEN = "a-token-for-this-test"
BACKUP_HOST = "10.0.1.12"


@pytest.fixture(scope="module")
def alert():
    run = FileRun(StreamSettings().with_detection(inline_labels="none"))
    run.process(Parsed([Records(FLOW, scenarios.flooded(20_000))]))
    run.finish()
    return max(run.alerts.values(), key=lambda alert: alert["risk"])


def status_of(*arguments, **headers):
    return fetch(*arguments, **headers)[0]


def test_an_alert_marked_benign_does_not_recur(deployment, console, page, tmp_path):
    quiet = scenarios.quiet(8000)
    end = quiet["time"].max()
    backup = attacks.upload(BACKUP_HOST, end + 60, megabytes=900, parts=6)
    next_backup = backup.with_columns(pl.col("time") + 24 * HOUR)

    def replay(flows):
        write_zeek(flows, tmp_path / "conn.log", labelled=False)
        deployment.run("replay", tmp_path / "conn.log")

    page.goto(console())
    expect(page.locator("#alert-list")).to_contain_text("No alerts")
    deployment.start("worker", "--alert-update-seconds=0")
    replay(attacks.inject(quiet, backup))

    page.get_by_label("Search").fill(f"upload {BACKUP_HOST}")
    page.locator("#alert-list a").first.click()
    detail = page.locator("#detail")
    expect(detail.locator("h2")).to_contain_text(f"Large upload from {BACKUP_HOST}")
    expect(detail.get_by_role("img", name="Flows over time")).to_be_visible()
    page.get_by_label("Your name").fill("night shift")
    detail.get_by_role("button", name="Benign").click()
    expect(detail).to_contain_text("marked benign by night shift")
    wait_for(lambda: deployment.read("metrics")[-1]["cumulative"]["labels"])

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


def test_history_is_shown_newest_form_first_and_its_text_stays_text(deployment, console, page, alert):
    markup = "<img src=x onerror=\"document.title='taken'\">"
    updates = [
        alert | {"revision": number, "flows": number, "samples": alert["samples"][:1]}
        for number in range(1, 4500)
    ]
    old = alert | {"id": "alert-00000000000000aa", "title": markup, "summary": markup, "risk": 100}
    deployment.produce("alerts", [old, b"not an alert", None, *updates])

    page.goto(console())
    expect(page.locator("#alert-list a")).to_have_count(2)
    expect(page.locator("#alert-list")).to_contain_text("4,499 flows")
    page.get_by_text(markup).first.click()
    expect(page.locator("#detail .summary")).to_have_text(markup)
    assert page.locator("main img").count() == 0


def test_another_site_can_neither_post_nor_read(deployment, console, page, tmp_path):
    address = console()
    (tmp_path / "index.html").write_text("<title>another site</title>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    body = orjson.dumps({"id": "flows:0:1", "label": "benign"})
    outcomes = page.evaluate(
        """([address, body, headers]) => Promise.allSettled([
            fetch(address + "api/alerts"),
            fetch(address + "api/labels", {method: "POST", body, headers}),
            fetch(address + "api/labels", {method: "POST", body, mode: "no-cors"}),
        ]).then(results => results.map(result => result.status))""",
        [address, body.decode(), {"Content-Type": "application/json"}],
    )
    assert outcomes == ["rejected"] * 3
    post = functools.partial(status_of, address + "api/labels", Content_Type="application/json")
    assert status_of(address + "api/alerts", Host="rebound.example") == 403
    assert post(body, Origin="http://other.example") == 403
    assert post(b'{"id": "x", "label": "maybe"}') == 400
    assert deployment.read("labels") == []
    assert post(body) == 200
    assert len(deployment.read("labels")) == 1


def test_with_a_token_nothing_is_shown_without_it(deployment, console, page, alert):
    deployment.produce("alerts", [alert])
    address = console("--token", TOKEN)
    assert (
        status_of(address + "api/alerts")
        == status_of(address + "api/alerts", Authorization="Bearer x")
        == 401
    )
    page.goto(address)
    page.get_by_label("Access token").fill(TOKEN)
    page.get_by_role("button", name="Open").click()
    expect(page.locator("#detail h2")).to_have_text(alert["title"])


@pytest.mark.parametrize(
    ("flags", "said"), [((), "set STREAMIDS_TOKEN"), (("--token=short",), "at least 16")]
)
def test_any_address_but_loopback_needs_a_good_token(flags, said):
    done = streamids("console", "--host=0.0.0.0", *flags, check=False)
    assert done.returncode == 2
    assert said in done.stderr
