"""Figures from several rounds, as the cells of a Markdown table."""

import traceback
from statistics import median


def in_turn(repeats, *contenders):
    """Each contender's results. They alternate, since a shared machine's speed drifts."""
    return list(zip(*([contender() for contender in contenders] for _ in range(repeats)), strict=True))


def figure(rounds, form, middle=None):
    """Two cells: the median, and the lowest and highest round."""
    spread = f"{form.format(min(rounds))} to {form.format(max(rounds))}, {len(rounds)} rounds"
    return form.format(median(rounds) if middle is None else middle), spread if rounds[1:] else "one round"


def megabytes(rounds):
    return figure([each / 1e6 for each in rounds], "{:,.0f} MB")


def ratio(ours, theirs, form="{:.0%}", per="second"):
    """Three cells: the ratio of the median rates, the ratios of single rounds, and the rates."""
    rounds = [mine / other for mine, other in zip(ours, theirs, strict=True)]
    rates = f"{median(ours):,.0f} and {median(theirs):,.0f} a {per}"
    return *figure(rounds, form, median(ours) / median(theirs)), rates


def print_table(header, parts):
    """Each part is a name and a generator of rows. One that fails does not stop the rest, and is returned."""
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|", flush=True)
    failed = []
    for name, rows in parts:
        try:
            for cells in rows:
                print(f"| {' | '.join(cells)} {'| ' * (len(header) - len(cells))}|", flush=True)
        except Exception:
            print(f"| {name} | FAILED |\n\n{traceback.format_exc()}", flush=True)
            failed.append(name)
    return failed
