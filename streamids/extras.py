"""Optional dependencies, which come with the extras in pyproject.toml."""

from collections.abc import Iterator
from contextlib import contextmanager

from streamids.errors import StreamidsError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the import of an optional library: if it is missing, the error says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise StreamidsError(
            f"this needs the `{extra}` extra, and {error.name} is not installed: "
            f"in streamids' folder, run pip install '.[{extra}]', or '.[all]' for every extra"
        ) from None
