"""The pytest plugin. STREAMIDS_TEST_BROKER names a running broker to use in place of a new one."""

import os
from contextlib import closing

import pytest

from tests.apache_kafka.broker import Broker
from tests.apache_kafka.deployment import Deployment
from tests.apache_kafka.jars import missing_tool


@pytest.fixture(scope="session")
def new_broker(tmp_path_factory):
    """Makes a broker that a test may kill: `with new_broker() as broker`."""
    if reason := missing_tool():
        pytest.skip(reason)
    return lambda **options: Broker(tmp_path_factory.mktemp("kafka"), **options)


@pytest.fixture(scope="session")
def broker_address(request):
    if address := os.environ.get("STREAMIDS_TEST_BROKER"):
        yield address
        return
    with request.getfixturevalue("new_broker")() as broker:
        yield broker.address


@pytest.fixture
def deployment(broker_address, tmp_path):
    """A prefix of the test's own on the shared broker."""
    with closing(Deployment(broker_address, tmp_path)) as fresh:
        yield fresh
