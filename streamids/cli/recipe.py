"""Settings written back as the flags that give them."""

import shlex
from collections.abc import Iterator
from typing import Any

from streamids.cli.options import flag
from streamids.settings import Settings


def flags_of(settings: Settings, changed_only: bool = False) -> Iterator[tuple[str, list[str]]]:
    """Each setting that has a value: its name, and the words that set it."""
    for name, field in type(settings).model_fields.items():
        value = getattr(settings, name)
        if isinstance(value, Settings):
            yield from flags_of(value, changed_only)
        elif not (changed_only and value == field.get_default(call_default_factory=True)) and (
            words := _words(flag(name), value)
        ):
            yield name, words


def command_line(words: list[Any]) -> str:
    return shlex.join(["streamids", *map(str, words)])


def _words(option: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [option if value else f"--no-{option[2:]}"]
    if isinstance(value, dict):
        value = tuple(f"{key}={item}" for key, item in value.items())
    items = value if isinstance(value, tuple) else () if value is None else (value,)
    return [word for item in items for word in (option, str(item))]
