"""The user's tables that a stream has met. Stray messages give way to a table that keeps coming."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from streamids.formats import own_table
from streamids.formats.own_table import Table
from streamids.formats.settings import FormatSettings
from streamids.formats.shapes import Path, Unusable, as_text

MAX_TABLES = 4
ESTABLISHED_ROWS = 1000

# Each table gets a model, so a flood of strays may bring in only one for every so many messages.
_FREE_REPLACEMENTS = 64
_REFUSALS_PER_REPLACEMENT = 100


class KnownTables:
    def __init__(self, settings: FormatSettings) -> None:
        self._settings = settings
        self._rows: dict[Table, int] = {}
        """Counted up to ESTABLISHED_ROWS, after which a table stays for good."""
        self._debt = 0

    def __iter__(self) -> Iterator[Table]:
        return iter(self._rows)

    def add(self, records: Sequence[Mapping[Path, Any]], rows: int = 0) -> None:
        """Infer a table from these records. If there is no room, it replaces the least used."""
        table = own_table.build_table(self._roles(records))
        if len(self._rows) == MAX_TABLES:
            least = min(self._rows, key=lambda known: (self._rows[known], len(known.roles)))
            if self.is_established(least) or self._debt >= _FREE_REPLACEMENTS * _REFUSALS_PER_REPLACEMENT:
                self._debt = max(self._debt - 1, 0)
                raise Unusable(f"the columns fit none of the {MAX_TABLES} tables in use, which is the limit")
            self._debt += _REFUSALS_PER_REPLACEMENT
            del self._rows[least]
        self._rows[table] = rows

    def count(self, table: Table) -> None:
        self._rows[table] = min(self._rows[table] + 1, ESTABLISHED_ROWS)

    def is_established(self, table: Table) -> bool:
        return self._rows[table] == ESTABLISHED_ROWS

    def dump(self) -> dict[str, Any]:
        return {
            "tables": [list(map(list, table.roles.items())) for table in self._rows],
            "table_rows": list(self._rows.values()),
            "table_debt": self._debt,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        tables = [own_table.build_table(dict(roles)) for roles in state["tables"]]
        self._rows = dict(zip(tables, state.get("table_rows", [0] * len(tables)), strict=True))
        self._debt = state.get("table_debt", 0)

    def _roles(self, records: Sequence[Mapping[Path, Any]]) -> dict[str, str]:
        paths = dict.fromkeys(path for flat in records for path in flat if not _is_nested(flat[path]))
        samples = {
            ".".join(path): [None if _is_nested(v := flat.get(path)) else as_text(v) for flat in records]
            for path in paths
        }
        roles = own_table.infer_roles(samples, self._settings)
        nested = (".".join(path) for flat in records for path in flat)
        return roles | {name: own_table.NESTED for name in nested if name not in roles}


def _is_nested(value: Any) -> bool:
    return type(value) in (dict, list)
