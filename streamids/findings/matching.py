"""Which addresses and names are in lists of indicators. The time does not grow with the lists."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import ip_address

import polars as pl

from streamids.findings.indicator_files import Indicators


def listed_addresses(column: pl.Series, lists: Sequence[Indicators]) -> pl.DataFrame:
    """Each `value` in the column that is listed, with its narrowest `indicator` and that one's `source`."""

    def matches(text: str) -> Iterator[tuple[str, str]]:
        with suppress(ValueError):
            address = ip_address(text)
            for each in lists:
                for (version, host_bits), networks in each.by_size:
                    if version == address.version and (found := networks.get(int(address) >> host_bits)):
                        yield found

    return _listed(column, [next(matches(text), None) for text in _distinct(column)])


def listed_names(column: pl.Series, lists: Sequence[Indicators]) -> pl.DataFrame:
    """A listed domain covers every name under it."""

    def matches(name: str) -> Iterator[tuple[str, str]]:
        while name:
            yield from ((name, each.domains[name]) for each in lists if name in each.domains)
            name = name.partition(".")[2]

    return _listed(column, [next(matches(name), None) for name in _distinct(column)])


def _distinct(column: pl.Series) -> pl.Series:
    return column.drop_nulls().unique(maintain_order=True)


def _listed(column: pl.Series, matches: list[tuple[str, str] | None]) -> pl.DataFrame:
    rows = [match or (None, None) for match in matches]
    found = pl.DataFrame(rows, {"indicator": pl.String, "source": pl.String}, orient="row")
    return found.with_columns(value=_distinct(column)).drop_nulls()
