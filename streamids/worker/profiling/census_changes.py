"""A census changes by a few rows from one search to the next, so only those travel."""

import polars as pl

from streamids.profiles.census import Census

_IS_NEW = "is new"


def changes_between(old: Census, new: Census) -> Census:
    """Empty if they hold the same rows."""
    changes = {}
    for key in sorted(old.keys() | new.keys()):
        empty = (old | new)[key].clear()
        before, after = old.get(key, empty), new.get(key, empty)
        if not before.equals(after):
            added, removed = _without(after, before), _without(before, after)
            changes[key] = pl.concat([_marked(added, is_new=True), _marked(removed, is_new=False)])
    return {key: rows for key, rows in changes.items() if rows.height}


def with_changes(census: Census, changes: Census) -> Census:
    tables = dict(census)
    for key, marked in changes.items():
        rows = marked.drop(_IS_NEW)
        kept = _without(census.get(key, rows.clear()), rows)
        tables[key] = pl.concat([kept, rows.filter(marked[_IS_NEW])], rechunk=True)
    return {key: rows for key, rows in tables.items() if rows.height}


def _without(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    return rows.join(others, rows.columns, "anti", nulls_equal=True, maintain_order="left")


def _marked(rows: pl.DataFrame, *, is_new: bool) -> pl.DataFrame:
    return rows.with_columns(pl.lit(is_new).alias(_IS_NEW))
