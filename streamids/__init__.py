"""A streaming network intrusion detector for Kafka."""

from importlib import import_module
from typing import TYPE_CHECKING

from streamids.errors import StreamidsError

if TYPE_CHECKING:
    from streamids.api import Detector, read, read_chunks

__all__ = ["Detector", "StreamidsError", "read", "read_chunks"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The API loads on first use, so that the command line starts without JAX."""
        if name not in __all__:
            raise AttributeError(f"module 'streamids' has no attribute {name!r}")
        return getattr(import_module("streamids.api"), name)

    def __dir__() -> list[str]:
        return __all__
