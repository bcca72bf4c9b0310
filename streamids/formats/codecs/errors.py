"""The one failure of reading that is no fault of the input, and that passes."""

from collections.abc import Callable

from streamids.errors import StreamidsError


class RegistryDownError(StreamidsError):
    """The Schema Registry gave no answer. Nothing of the batch was read, so it can be read again."""

    def __init__(self, message: str, retry: Callable[[], object]) -> None:
        super().__init__(message)
        self.retry = retry
        """Asks for the missing schema again, and raises this error while there is still no answer."""
