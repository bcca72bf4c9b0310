import pytest

from tests.programs import streamids


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """The synthetic day, with its labels."""
    path = tmp_path_factory.mktemp("generated") / "conn.log"
    streamids("generate", path, "--labelled")
    return path
