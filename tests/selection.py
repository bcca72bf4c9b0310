"""The pytest plugin that tells slow tests from quick ones: `make test-quick` leaves the slow ones out.

A test is slow if it needs a broker, a browser or the public data, if its module runs programs, if it
is among those that train models or generate days of traffic, or if it is marked `slow`.
"""

import pytest

SLOW_FIXTURES = {"broker_address", "new_broker", "cluster", "browser", "data"}
SLOW_IMPORTS = {"subprocess", "streamids", "Deployment"}
SLOW_FOLDERS = {"detectors", "evaluation", "features", "synthetic"}


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make test-quick`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, pytest.Function) and (
            SLOW_FIXTURES.intersection(item.fixturenames)
            or SLOW_IMPORTS.intersection(vars(item.module))
            or item.path.parent.name in SLOW_FOLDERS
        ):
            item.add_marker("slow")
    # The longest go first, so that no process is left running alone at the end.
    items.sort(key=lambda item: item.path.parent.name != "faults")
