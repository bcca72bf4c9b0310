import pytest


@pytest.fixture(scope="session")
def secured_broker(new_broker):
    with new_broker(secured=True) as broker:
        yield broker
