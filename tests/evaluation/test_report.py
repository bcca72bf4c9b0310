import html
import re
import shlex
import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

HOSTILE = "<img src=x onerror=alert(1)>$x^$"
A4_TEXT_PIXELS = 657
CUT_OFF = "[...document.querySelectorAll('html, .scroll')].filter(e => e.scrollWidth > e.clientWidth).length"


def test_a_browser_shows_it_whole_with_no_request_and_text_stays_text(cli, kdd_file, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    file = kdd_file(
        "<b>.csv", change=lambda frame: frame.with_columns(pl.col("label").replace("satan", HOSTILE))
    )
    report = tmp_path / "report.html"
    summary = cli("evaluate", file, "--detector", "birch-svm,ae-sat", "--report", report, "--json")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        assert "<b>.csv" in page.inner_text("h1")
        assert HOSTILE in page.inner_text("body")
        for result in summary["detectors"]:
            row = page.locator("tbody tr", has_text=result["detector"]).first
            assert row.locator("td").first.inner_text() == f"{result['accuracy']:.4f}"
        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_function("() => [...document.images].every(image => image.width >= image.naturalWidth)")
        assert page.evaluate(CUT_OFF) == 0
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_TEXT_PIXELS, "height": 900})
        assert page.evaluate(CUT_OFF) == 0
        browser.close()


def test_its_command_gives_the_same_figures_without_the_config_file(cli, kdd_file, tmp_path):
    config, report = tmp_path / "c.toml", tmp_path / "a report.html"
    config.write_text('detector = "ae-natd"\nseed = 7\nbeta = 1.4\nbenign_labels = ["smurf"]')
    first = cli("evaluate", kdd_file(), "--config", config, "--labels", "12.5%", "--report", report, "--json")
    command = html.unescape(re.sub("</?span>", "", re.search("<pre>(.*?)</pre>", report.read_text())[1]))
    again = cli(*shlex.split(command)[1:], "--json")
    assert again | {"cpu_seconds": 0} == first | {"cpu_seconds": 0}


@pytest.mark.parametrize(
    ("size", "change", "figures"),
    [
        (50, lambda frame: frame, 0),
        (600, lambda frame: frame.drop("label"), 0),
        (900, lambda frame: frame.filter(label="normal"), 2),
        (0, lambda frame: frame, 0),
    ],
    ids=["within warm-up", "no labels", "no attacks", "no rows"],
)
def test_a_thin_stream_still_gives_a_page(cli, kdd_file, tmp_path, size, change, figures):
    report = tmp_path / "report.html"
    cli(
        "evaluate",
        kdd_file(size=size, change=change),
        "--detector",
        "birch-ocsvm,birch-svm",
        "--report",
        report,
    )
    assert report.read_text().count("<img") == figures
