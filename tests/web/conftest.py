import re
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.apache_kafka.deployment import Deployment, wait_for
from tests.programs import installed

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = installed("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        flags = ["--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser):
    # The tests' TLS proxy has a certificate of its own making.
    with browser.new_context(ignore_https_errors=True) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


def start_console(deployment, *flags):
    process = deployment.start("console", "--port=0", *flags)
    process.address = wait_for(lambda: re.search(r"page is at (\S+)", process.log.read_text()))[1]
    return process


@pytest.fixture
def console(deployment):
    """Starts `streamids console`. The process has the page's `address`."""
    return lambda *flags: start_console(deployment, *flags)


@pytest.fixture(scope="module")
def shared(broker_address, tmp_path_factory):
    """Topics and a console, with no worker, for tests that each bring alerts of their own."""
    with closing(Deployment(broker_address, tmp_path_factory.mktemp("console"))) as deployment:
        deployment.create("alerts", partitions=2)
        deployment.run("topics")
        deployment.page = start_console(deployment).address
        yield deployment
