"""The fast path for messages that are lines of text, such as a VPC flow log's.

It takes only plain lines, which can be read in no other way, and leaves the rest to the general path.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from streamids.formats.cells import Field
from streamids.formats.sensor import Headerless
from streamids.formats.shapes import Path, Plan

_CELL = r"[0-9A-Za-z_.:/+=()&-]"


class LineDecoder:
    def __init__(self, plan: Plan, form: Headerless, separator: str) -> None:
        self.plan, self.form, self.separator = plan, form, separator
        between = re.escape(separator)
        cell = _CELL + ("+" if separator == " " else "*")
        # A header has no whole number among its cells.
        opening = form.opening.replace(",", between) or rf"(?:.*?{between})?\d+(?:{between}|$)"
        plain = rf"^(?:{cell}{between}){{{len(form.fields) - 1}}}{cell}$"
        self._patterns = f"^(?:{opening})", plain

    def take(self, messages: Sequence[bytes]) -> tuple[dict[Path, Field], list[int]]:
        """The used cells of the lines that fit, and the positions of those that do not."""
        # Latin-1 can decode anything, and a line that is not ASCII does not fit.
        lines = pl.Series([message.decode("latin-1") for message in messages], dtype=pl.String)
        fitting = lines.str.contains(self._patterns[0]) & lines.str.contains(self._patterns[1])
        names = self.form.fields
        cells = lines.filter(fitting).str.split_exact(self.separator, len(names) - 1).struct.unnest()
        columns: dict[Path, Field] = {
            path: cells.to_series(names.index(path[0])) for path in self.plan.fields.values()
        }
        return columns, np.flatnonzero(~fitting.to_numpy()).tolist()
