"""Picks rows on the calling thread.

Indexing a whole frame goes through Polars' thread pool. On one core, a batch would then wait there
for whichever query the profile stage is running.
"""

import numpy as np
import polars as pl
from numpy.typing import ArrayLike


def row_numbers(rows: ArrayLike) -> pl.Series:
    """Polars gathers by these at once, where any other type is first checked by a query."""
    return pl.Series(np.asarray(rows, np.uint32))


def gather(frame: pl.DataFrame, rows: ArrayLike) -> pl.DataFrame:
    numbers = row_numbers(rows)
    return pl.DataFrame([column[numbers] for column in frame.get_columns()])
