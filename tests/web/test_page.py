"""The page in headless Chromium, on Apache Kafka. The tests publish what a worker would."""

import functools
import http.server
import re
import signal
import threading
import time
import uuid

import jsonschema
import orjson
import pytest
from confluent_kafka import Producer
from playwright.sync_api import expect

from streamids.alerts.shapes import shaped
from tests.apache_kafka.deployment import wait_for
from tests.conftest import ROOT
from tests.programs import fetch, streamids
from tests.web.inputs import alert, listing, metrics, request, revised, sample, tls_proxy

TOKEN = "a-token-for-this-test"

# Texts whose contrast with what is behind them is under WCAG's 4.5.
FAINT = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) =>
    node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
  const texts = [...document.querySelectorAll("body :not(svg *)")].filter((node) =>
    node.checkVisibility() && [...node.childNodes].some((child) => child.data?.trim()));
  return texts.filter((node) => {
    const ratio = luminance([getComputedStyle(node).color]) / luminance(behind(node));
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((node) => node.outerHTML);
}"""
CUT_OFF = """() => [...document.querySelectorAll("html, main, #detail, .card")]
  .filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.innerText.slice(0, 40))"""


@pytest.fixture
def site():
    """Sets a test's alerts apart from the others' in the shared console."""
    return f"site{uuid.uuid4().hex[:8]}"


def show(page, deployment, site, *alerts, address=None):
    deployment.produce("alerts", alerts)
    page.goto(address or deployment.page)
    page.get_by_label("Your name").fill("night shift")
    page.get_by_label("Search").fill(site)
    expect(page.locator("#alert-list a")).to_have_count(len(alerts))
    page.get_by_label("Search").press("Enter")
    expect(page.locator("#alert-list [aria-current]")).to_be_focused()
    return page.locator("#detail")


def expect_chosen(page, chosen):
    expect(page.locator("#detail h2")).to_have_text(chosen["title"])
    expect(page.locator("#alert-list [aria-current] strong")).to_have_text(chosen["title"])
    assert page.url.endswith(f"#alerts/{chosen['id']}")


def about(deployment, topic, *subjects):
    return [each for each in deployment.read(topic) if each["id"] in {subject["id"] for subject in subjects}]


def test_triage_by_keyboard_is_stored_and_teaches_nothing(shared, page, site):
    first, second, third = (alert(f"2001:db8::{risk}", risk=risk, site=site) for risk in (90, 70, 50))
    with tls_proxy(shared.page) as address:
        shapes = shaped(first, "ecs"), shaped(second, "ocsf"), third
        detail = show(page, shared, site, *shapes, address=address)
        for key in "djrjan":
            page.keyboard.press(key)
        expect(detail.get_by_label("Note")).to_be_focused()
        page.keyboard.type("asked <b>Dana</b>\n")
        expect(detail.locator(".history li").last).to_contain_text(re.compile("night shift.*<b>Dana</b>"))
        expect(detail.get_by_label("Note")).to_have_value("")
        filters = {"dismissed": first, "resolved": second, "acknowledged": third, "with notes": third}
        for name, only in filters.items():
            page.locator("#states").get_by_role("button", name=f"{name} 1").click()
            expect_chosen(page, only)
            expect(page.locator("#alert-list a")).to_have_count(1)
        detail.get_by_role("button", name="Reopen").click()
        expect(page.locator("#states")).to_contain_text("new 1")

    stored = about(shared, "triage", first, second, third)
    schema = orjson.loads((ROOT / "schemas" / "triage.v1.json").read_bytes())
    for each in stored:
        jsonschema.validate(each, schema)
        assert each["by"] == "night shift"
        assert each["time"] == pytest.approx(time.time(), abs=600)
    states = [each.get("state") for each in sorted(stored, key=lambda each: each["time"])]
    assert states == ["dismissed", "resolved", "acknowledged", None, "new"]
    assert about(shared, "labels", first, second, third) == []


def test_the_pane_the_highlight_and_the_address_agree(shared, page, site):
    worst, other = alert("10.0.1.10", risk=90, site=site), alert("10.0.1.1", site=site)
    detail = show(page, shared, site, worst, other)
    expect_chosen(page, worst)
    page.get_by_label("Search").fill(f"{site} 10.0.1.1")
    detail.get_by_role("button", name="Acknowledge").click()
    expect(detail.locator(".history")).to_contain_text("acknowledged by")
    expect_chosen(page, other)
    page.get_by_label("Search").fill(f"{site} 10.0.1.2")
    expect(detail).to_have_text("No alert to show.")
    page.goto(f"{shared.page}#alerts/{worst['id']}")
    expect_chosen(page, worst)
    assert about(shared, "triage", worst) == []


def test_a_refresh_keeps_focus_selection_folds_typing_and_scrolling(shared, page, site):
    samples = [sample("10.0.1.1", "203.0.113.9", offset=offset) for offset in range(8)]
    growing = alert(site=site, samples=samples)
    page.set_viewport_size({"width": 1300, "height": 500})
    detail = show(page, shared, site, growing)
    for _ in ("its host", "its peer", "the first button"):
        page.keyboard.press("Tab")
    expect(detail.get_by_role("button", name="Acknowledge")).to_be_focused()
    detail.get_by_text("C3", exact=True).click()
    detail.get_by_label("Note").fill("half a thought")
    detail.get_by_role("button", name="Resolve").focus()
    page.evaluate("getSelection().selectAllChildren(document.querySelector('.summary'))")
    page.evaluate("document.getElementById('detail').scrollTop = 120")

    update = revised(growing, flows=777, summary="Other words.", samples=samples[::-1])
    shared.produce("alerts", [update, alert(risk=99, site=site)], partition=1)
    expect(page.locator("#alert-list")).to_contain_text("777 flows")
    expect(detail.locator("tbody tr").last).to_contain_text("C0")
    expect(detail.get_by_role("button", name="Resolve")).to_be_focused()
    assert page.evaluate("getSelection().toString()").strip() == growing["summary"]
    expect(detail.locator("details[open] summary")).to_have_text("C3")
    expect(detail.get_by_label("Note")).to_have_value("half a thought")
    assert page.evaluate("document.getElementById('detail').scrollTop") == 120
    page.evaluate("getSelection().empty()")
    expect(detail.locator(".summary")).to_have_text("Other words.")


def test_a_label_is_sent_once_shows_its_progress_and_says_if_it_failed(shared, page, site):
    labelled = alert(site=site)
    detail, held = show(page, shared, site, labelled), []
    page.route("**/api/labels", lambda route: held.append(route), times=1)
    detail.get_by_role("button", name="Benign").dblclick()
    expect(detail.get_by_role("status")).to_have_text("Saving…")
    held[0].continue_()
    expect(detail).to_contain_text("marked benign by night shift")
    detail.get_by_role("button", name="Benign").click()
    detail.get_by_label("Attack class").fill("c2")
    detail.get_by_label("Attack class").press("Enter")
    expect(detail).to_contain_text("marked attack (c2)")
    page.route("**/api/labels", lambda route: route.abort())
    detail.get_by_role("button", name="Benign").click()
    expect(detail.get_by_role("status")).to_contain_text("Not saved")
    assert [each["label"] for each in about(shared, "labels", labelled)] == ["benign", "attack"]


def test_label_requests_stay_put_and_can_be_corrected(shared, page):
    asked = request(70_001, "10.7.0.1")
    page.set_viewport_size({"width": 360, "height": 4000})
    shared.produce("label-requests", [asked])
    page.goto(f"{shared.page}#requests")
    page.get_by_role("button", name="waiting").click()
    row = page.locator("tr", has_text="10.7.0.1:")
    place = row.bounding_box()
    shared.produce("label-requests", [request(70_002, "10.7.0.2")])
    expect(page.get_by_role("button", name="Show 1 new")).to_be_visible()
    for name in ("Attack", "Benign"):
        row.get_by_role("button", name=name).click()
        expect(row.get_by_role("button", name=name)).to_have_attribute("aria-pressed", "true")
        assert row.bounding_box() == place
        expect(row.get_by_role("status")).to_have_text("Saved")
    assert [each["label"] for each in about(shared, "labels", asked)] == ["attack", "benign"]
    page.get_by_role("button", name="Show 1 new").click()
    expect(page.locator("#request-table")).to_contain_text("10.7.0.2")
    page.get_by_role("button", name="answered").click()
    expect(row.get_by_role("button", name="Benign")).to_have_attribute("aria-pressed", "true")


@pytest.mark.parametrize("leave", ["close", "reload"])
def test_an_undone_answer_is_never_sent_and_a_held_one_outlives_the_page(shared, page, leave):
    hosts = [f"10.8.{len(leave)}.{number}" for number in range(3)]
    asked = [request(uuid.uuid4().int % 10**9, host) for host in hosts]
    shared.produce("label-requests", asked)
    wait_for(lambda: asked[-1]["id"].encode() in fetch(f"{shared.page}api/requests")[1])
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.goto(f"{shared.page}#requests")
    undone, changed, held = (page.locator("tr", has_text=f"{host}:") for host in hosts)

    undone.get_by_role("button", name="Attack").dblclick()
    undone.get_by_role("button", name="Undo").click()
    page.keyboard.press("b")
    expect(undone.locator("[aria-pressed=true]")).to_have_text("Benign")
    page.keyboard.press("z")
    expect(undone.locator("[aria-pressed=true]")).to_have_count(0)
    for name in ("Attack", "Benign"):
        changed.get_by_role("button", name=name).click()
    page.clock.run_for(5000)
    expect(changed.get_by_role("status")).to_have_text("Saved")
    held.get_by_label("Attack class").fill("probe")
    held.get_by_label("Attack class").press("Enter")
    expect(held.get_by_role("button", name="Undo")).to_be_visible()
    getattr(page, leave)()

    wait_for(lambda: about(shared, "labels", asked[2]))
    stored = [
        (each["id"], each["label"], each.get("attack_class")) for each in about(shared, "labels", *asked)
    ]
    assert stored == [(asked[1]["id"], "benign", None), (asked[2]["id"], "attack", "probe")]


def test_a_rule_is_made_from_an_alert_after_its_preview(shared, page, site):
    mine, neighbour = alert("10.0.3.1", risk=90, site=site), alert("10.0.3.2", site=site)
    show(page, shared, site, mine, neighbour).get_by_role("button", name="Allow").click()
    preview = page.locator("#allow-preview")
    expect(preview).to_contain_text("1 alert in the queue, this one included")
    page.get_by_label("Address or network").fill("10.0.3.1/24")
    expect(preview).to_contain_text("bad allow rule")
    expect(page.get_by_role("button", name="Add rule")).to_be_disabled()
    page.get_by_label("Address or network").fill("10.0.3.0/24")
    expect(preview).to_contain_text(neighbour["title"])
    page.get_by_label("Reason").fill("monitoring agent")
    assert shared.read("internal.control") == []
    page.get_by_role("button", name="Add rule").click()
    expect(preview).to_contain_text("Saved as rule-")
    (event,) = shared.read("internal.control")
    assert event["by"] == "night shift"
    wanted = {"network": "10.0.3.0/24", "site": site, "kind": "beacon", "reason": "monitoring agent"}
    assert wanted.items() <= event["rule"].items()


@pytest.mark.parametrize(("width", "scheme"), [(320, "light"), (1000, "dark")])
def test_every_view_fits_its_window_and_can_be_read(shared, page, site, width, scheme):
    host, names = "2001:db8:aaaa:bbbb:cccc:dddd:eeee:1", listing(f"{'x' * 60}.{'y' * 60}.example")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    shared.produce("label-requests", [request(width)])
    shared.produce("metrics", [metrics(time.time(), 200)])
    show(page, shared, site, *(alert(host, risk=risk, site=site, names=names) for risk in (10, 45, 70, 90)))
    views = {"alerts": "Pauses", f"hosts/{host}": "in order", "hosts": "Worst", "requests": host}
    for view, text in (views | {"health": "flows:0"}).items():
        page.goto(f"{shared.page}#{view}")
        expect(page.locator("main > section:visible")).to_contain_text(text)
        assert (view, page.evaluate(CUT_OFF), page.evaluate(FAINT)) == (view, [], [])


def test_history_is_shown_newest_form_first_and_its_text_stays_text(deployment, console, page):
    deployment.run("topics")
    markup, busy, day = "<img src=x onerror=\"document.title='taken'\">", alert(), 86_400
    updates = [busy | {"revision": number, "flows": number} for number in range(1, 4500)]
    old = alert(risk=100, title=markup, summary=markup, series={markup: [1]}, updated=time.time() - 30 * day)
    deployment.produce("alerts", [old, b"not an alert", None, busy | {"id": "x", "risk": "7"}, *updates])
    producer, label = (
        Producer({"bootstrap.servers": deployment.address}),
        {"id": old["id"], "label": "attack"},
    )
    producer.produce(
        deployment.topic("labels"), orjson.dumps(label), timestamp=int(time.time() - 20 * day) * 1000
    )
    producer.flush()
    deployment.produce("labels", [label | {"label": "benign", "time": time.time() + day}])
    lasting = {"id": busy["id"], "label": "benign", "time": time.time()}
    deployment.produce("triage", [lasting], key=f"{busy['id']}/label")

    page.goto(console().address)
    expect(page.locator("#alert-list a")).to_have_count(2)
    expect(page.locator("#alert-list .badge.benign")).to_have_count(1)
    expect(page.locator("#alert-list")).to_contain_text("4,499 flows")
    page.locator("#alert-list").get_by_text(markup).click()
    expect(page.locator("#detail .summary")).to_have_text(markup)
    expect(page.locator("#detail .history")).to_contain_text("marked attack")
    assert page.locator("main img").count() == 0


def test_another_site_can_neither_post_nor_read(shared, page, tmp_path):
    (tmp_path / "index.html").write_text("<title>another site</title>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    label = {"id": "flows:0:1", "label": "benign"}
    body = orjson.dumps(label)
    outcomes = page.evaluate(
        """([address, body, headers]) => Promise.allSettled([
            fetch(address + "api/alerts"),
            fetch(address + "api/labels", {method: "POST", body, headers}),
            fetch(address + "api/labels", {method: "POST", body, mode: "no-cors"}),
        ]).then(results => results.map(result => result.status))""",
        [shared.page, body.decode(), {"Content-Type": "application/json"}],
    )
    assert outcomes == ["rejected"] * 3

    def post(path, body, **headers):
        return fetch(f"{shared.page}api/{path}", body, Content_Type="application/json", **headers)[0]

    assert fetch(shared.page + "api/alerts", Host="rebound.example")[0] == 403
    assert post("labels", body, Origin="http://other.example") == 403
    for path in ("labels", "triage", "rules", "rules/preview"):
        for bad in (b'{"id": "x", "label": "maybe", "state": "new", "rule": {}}', b"[", b"\xff"):
            assert post(path, bad) == 400
    assert about(shared, "labels", label) == []
    assert post("labels", body) == 200
    assert len(about(shared, "labels", label)) == 1


def test_a_wrong_token_and_a_hung_console_are_both_said(deployment, console, page):
    deployment.run("topics")
    deployment.produce("alerts", [shown := alert()])
    process = console("--token", TOKEN)
    assert fetch(process.address + "api/alerts")[0] == 401
    assert fetch(process.address + "api/alerts", Authorization="Bearer x")[0] == 401
    with tls_proxy(process.address) as address:
        page.goto(address)
        page.get_by_label("Access token").fill("wrong")
        page.get_by_role("button", name="Open").click()
        expect(page.locator("#sign-in")).to_contain_text("That token is wrong.")
        page.get_by_label("Access token").fill(TOKEN)
        page.get_by_role("button", name="Open").click()
        expect_chosen(page, shown)
        page.get_by_role("button", name="Resolve", exact=True).click()
        expect(page.locator("#detail").get_by_role("status")).to_have_text("Saved")

        process.send_signal(signal.SIGSTOP)
        expect(page.locator("#problem")).to_contain_text("has not been up to date since")
        expect(page.locator("#totals")).to_contain_text("Lag?")
        process.send_signal(signal.SIGCONT)
        expect(page.locator("#problem")).not_to_contain_text("up to date")


@pytest.mark.parametrize(
    ("flags", "said"), [((), "set STREAMIDS_TOKEN"), (("--token=short",), "at least 16")]
)
def test_any_address_but_loopback_needs_a_good_token(flags, said):
    done = streamids("console", "--host=0.0.0.0", *flags, check=False)
    assert done.returncode == 2
    assert said in done.stderr
