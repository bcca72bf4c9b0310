"""Numbers in a finding's sentence."""

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60))


def lasting(seconds: float) -> str:
    """
    >>> lasting(45.2), lasting(7300)
    ('45 seconds', '2 hours')
    """
    unit, size = next(((unit, size) for unit, size in _UNITS if seconds >= 2 * size), ("second", 1))
    return counted(round(seconds / size), unit)


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
