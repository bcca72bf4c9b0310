import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from streamids.cli import runtime

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

runtime.configure()

pytest_plugins = ["tests.apache_kafka.fixtures", "tests.selection"]

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of public datasets, which the project does not ship."""
    folder = Path(os.environ.get("STREAMIDS_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data in {folder}; set STREAMIDS_DATA")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"
    return report
