import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.apache_kafka.deployment import wait_for
from tests.programs import installed

expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def browser():
    program = installed("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(45_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture
def console(deployment):
    """Starts `streamids console`, and returns its address."""
    deployment.run("topics")

    def start(*flags):
        process = deployment.start("console", "--port=0", *flags)
        return wait_for(lambda: re.search(r"http://\S+", process.log.read_text()))[0]

    return start
