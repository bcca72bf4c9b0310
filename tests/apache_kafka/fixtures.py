"""The pytest plugin. STREAMIDS_TEST_BROKER names a running broker to use in place of a new one."""

import fcntl
import os
import shutil
import signal
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.apache_kafka.broker import Broker
from tests.apache_kafka.cluster import Cluster
from tests.apache_kafka.deployment import Deployment
from tests.apache_kafka.jars import missing_tool

# Where the broker that parallel test processes share keeps its data, address and process id.
SHARED = "PYTEST_SHARED_BROKER"


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        os.environ[SHARED] = folder = tempfile.mkdtemp(prefix="streamids-kafka-")
        config.add_cleanup(lambda: _remove_shared_broker(Path(folder)))


def _remove_shared_broker(folder):
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int((folder / "pid").read_text()), signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def new_broker(tmp_path_factory):
    """Makes a broker that a test may kill: `with new_broker() as broker`."""
    if reason := missing_tool():
        pytest.skip(reason)
    return lambda **options: Broker(tmp_path_factory.mktemp("kafka"), **options)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Three brokers that a module's tests may kill and freeze."""
    if reason := missing_tool():
        pytest.skip(reason)
    with Cluster(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture(scope="session")
def broker_address():
    """The first process to need the broker starts it."""
    if address := os.environ.get("STREAMIDS_TEST_BROKER"):
        return address
    if reason := missing_tool():
        pytest.skip(reason)
    folder = Path(os.environ[SHARED])
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "address").exists():
            broker = Broker(folder).start()
            (folder / "pid").write_text(str(broker.process.pid))
            (folder / "address").write_text(broker.address)
    return (folder / "address").read_text()


@pytest.fixture
def deployment(broker_address, tmp_path):
    """A prefix of the test's own on the shared broker."""
    with closing(Deployment(broker_address, tmp_path)) as fresh:
        yield fresh
