from contextlib import ExitStack, closing

import pytest


@pytest.fixture
def own():
    """Closes a receiver when the test ends."""
    with ExitStack() as stack:
        yield lambda receiver: stack.enter_context(closing(receiver))
