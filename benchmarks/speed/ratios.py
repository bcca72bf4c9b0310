"""Rates measured in turn, and the table row that compares two."""

from statistics import median


def in_turn(repeats, *contenders):
    """Each contender's results. They alternate, since a shared machine's speed drifts."""
    return list(zip(*([contender() for contender in contenders] for _ in range(repeats)), strict=True))


def row(name, beside, ours, theirs, target, per="s"):
    """The ratio is that of the median rates. The lowest and highest of single rounds follow it."""
    rounds = [mine / other for mine, other in zip(ours, theirs, strict=True)]
    ratio, low, high = (
        f"{each:.0%}" if target.endswith("%") else f"{each:.{int(each < 20)}f}x"
        for each in (median(ours) / median(theirs), min(rounds), max(rounds))
    )
    rates = f"{median(ours):,.0f} and {median(theirs):,.0f}/{per}"
    return f"{name}, beside {beside}", rates, f"{ratio} ({low} to {high})", target
