from pathlib import Path

from streamids.cli.scan.report import render
from tests.alerts.traffic import Deployment, finding, listing, scan
from tests.web.conftest import browser, page  # noqa: F401

HOSTILE = "<img src=x onerror=alert(1)></details>\u202e" + "w" * 200


def test_the_page_ranks_alerts_draws_evidence_and_keeps_text_as_text(page, tmp_path):  # noqa: F811
    hostile = finding(title=HOSTILE, summary=HOSTILE, names=listing(HOSTILE), risk=99)
    hostile |= {"series": {"pauses": [60.0, 61.0], HOSTILE: [1.0]}, "evidence": {HOSTILE: 1.0}}
    alerts = Deployment().feed(scan(src_ip="2001:db8::5")).tell(hostile).final()[::-1]
    summary = {"verdicts": 200, "skipped": 0, "rejected": 0, "alerting": None}
    (tmp_path / "report.html").write_bytes(render(alerts, summary, [Path(HOSTILE)], ["Unjudged."], None))
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())

    assert asked == [page.url]
    first, second = page.locator("details").all()
    assert first.locator("strong").inner_text().strip() == "critical " + HOSTILE.replace("\u202e", "\\u202e")
    assert page.locator("img, script").count() == 0
    assert first.get_by_role("img", name="Pauses").locator("circle").count() == 2
    assert "[2001:db8::5]:50000" in second.inner_text()
    assert page.locator(".caution").inner_text() == "Unjudged."
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
