"""What single cells mean: no value, a truth, a number that is not finite."""

from typing import Any

MISSING = frozenset({"", "-", "?", "(empty)", "null", "NULL", "None", "NA", "N/A", "n/a", "#N/A"})
_TRUTH = {"t": 1, "true": 1, "1": 1, "yes": 1, "f": 0, "false": 0, "0": 0, "no": 0}


def as_cell(value: Any) -> str:
    """A field's value as trimmed text, whichever JSON type it came in."""
    if type(value) is str:
        return value.strip().rstrip("\0")
    return "" if value is None or value != value else str(value).lower()


def truth(text: str) -> int:
    if text.lower() not in _TRUTH:
        raise ValueError("is neither true nor false")
    return _TRUTH[text.lower()]


def unknown_if_not_finite(text: str) -> None:
    if text.lower().lstrip("+-") not in ("nan", "inf", "infinity", "∞", "#div/0!"):
        raise ValueError("is not a number")


def refuse_as_number(text: str) -> None:
    unknown_if_not_finite(text)
    raise ValueError("is not a finite number")


def shown(value: Any) -> str:
    """The end of an error message, alike whether the value came as a number or as text."""
    text = as_cell(value)
    try:
        return f": {float(text):.15g}"
    except ValueError:
        return "" if text in MISSING else f": {text[:60]!r}"
