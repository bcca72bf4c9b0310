"""The fast path for messages that are lines of text, such as a VPC flow log's.

It takes only plain lines, which can be read in no other way, and leaves the rest to the general path.
"""

import re
from collections.abc import Sequence

from streamids.formats.cells import Field
from streamids.formats.sensor import Headerless
from streamids.formats.shapes import Path, Plan

_CELL = r"[\w.:/+=()&-]"


class LineDecoder:
    def __init__(self, plan: Plan, form: Headerless, separator: str) -> None:
        self.plan, self.form, self.separator = plan, form, separator
        between = re.escape(separator)
        cell = _CELL + ("++" if separator == " " else "*+")
        # A header has no whole number among its cells.
        opening = form.opening.replace(",", between) or rf"(?:.*?{between})?\d+(?:{between}|$)"
        pattern = rf"(?={opening})(?:{cell}{between}){{{len(form.fields) - 1}}}{cell}"
        self._fits = re.compile(pattern.encode()).fullmatch

    def take(self, messages: Sequence[bytes]) -> tuple[dict[Path, Field], list[int]]:
        """The used cells of the lines that fit, and the positions of those that do not."""
        fitting = list(map(bool, map(self._fits, messages)))
        lines = [message for message, fits in zip(messages, fitting, strict=True) if fits]
        cells = self.separator.encode().join(lines).decode().split(self.separator)
        names = self.form.fields
        columns: dict[Path, Field] = {
            path: cells[names.index(path[0]) :: len(names)] for path in self.plan.fields.values()
        }
        return columns, [position for position, fits in enumerate(fitting) if not fits]
