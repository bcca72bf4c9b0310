"""Keeps the page's memory bounded."""

from collections.abc import Callable
from typing import Any, TypeVar

Key = TypeVar("Key")


def trim(held: dict[Key, Any], most: int, worth: Callable[[Key], Any]) -> None:
    """A tenth over the limit, drop back to it: one sort then pays for many additions."""
    if len(held) > most * 1.1:
        for key in sorted(held, key=worth)[:-most]:
            del held[key]
