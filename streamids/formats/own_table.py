"""A user's own table: its columns are inferred, and become a sensor like any other."""

import hashlib
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from streamids.errors import StreamidsError
from streamids.formats.cells import Cells, Columns
from streamids.formats.labels import by_name
from streamids.formats.network import canonical_address
from streamids.formats.records import FLOW_COLUMNS, RECORD_COLUMNS, Layout
from streamids.formats.sensor import Sensor, fold
from streamids.formats.settings import FormatSettings
from streamids.formats.spellings import MISSING

MAX_FEATURES = 512
CATEGORY_SLOTS = 32

# A column's role is one of these, or the reason why it is left out.
NUMBER, CATEGORY, LABEL, CLASS = "number", "category", "label", "attack_class"
NESTED = "an array or object"

_LABELS = ("label", "class", "target", "isattack", "attack", "malicious", "ismalicious", "isanomaly")
_CLASSES = ("attackclass", "attackcat", "attackcategory", "attacktype", "attackname", "detailedlabel")
_BY_NAME = {
    "a label": re.compile(r"\b(labels?|difficulty)\b"),
    "an address": re.compile(r"\b((src|dst|dest)?ip(v?[46])?|[sd]?addr|(src|dst)addr|address|mac)( \d+)?$"),
    "a time": re.compile(
        r"^([sl]?time|ts|start|end|first|last)$|\b(timestamp|datetime|date|epoch)\b"
        r"|\b(start|end|first|last|event) ?(time|seen)\b|\btime (start|end|first|last)\b|ed at$"
    ),
    "an identifier": re.compile(r"\b(id|uid|uuid|guid)$|^(index|idx|row|no|offset|unnamed( \d+)?|)$"),
}
_TIME = re.compile(r"\d{1,4}[/.-]\d\d?[/.-]\d{2,4}($|[ T])|\d\d?:\d\d:\d\d|1\d{9}(\d{3}){0,3}\.\d+$")
_MAC = re.compile(r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}$", re.I)


@dataclass(frozen=True, eq=False)
class Table(Sensor):
    """Unlike a sensor's, its columns match exactly: `bytes` and `bytes %` are two columns."""

    roles: Mapping[str, str] = field(default_factory=dict)

    def field_for(self, column: str) -> str | None:
        return self.aliases.get(column)

    def holds(self, columns: Set[str]) -> bool:
        """A record has most of the features, and is not mostly something else."""
        features = [*self.numbers, *self.texts]
        others = len(columns - self.roles.keys())
        return 2 * sum(name in columns for name in features) > len(features) and others <= len(self.roles)


def infer_roles(samples: Mapping[str, Sequence[str | None]], settings: FormatSettings) -> dict[str, str]:
    """Decide what each column is for, from its name and its first values."""
    keys = {fold(name): name for name in samples}
    wanted = [fold(settings.label_column)] if settings.label_column else _LABELS
    label = next((keys[key] for key in wanted if key in keys), None)
    ignored, categorical = (
        {fold(name) for name in names} for names in (settings.ignore, settings.categorical)
    )
    roles = {}
    for name, values in samples.items():
        key = fold(name)
        if key in ignored:
            roles[name] = "ignored"
        elif name == label:
            roles[name] = LABEL
        elif key in categorical:
            roles[name] = CATEGORY
        elif key in _CLASSES:
            roles[name] = CLASS
        elif key in _LABELS:
            roles[name] = "a label"
        else:
            roles[name] = _role(name, values)
    return roles


def _role(name: str, values: Sequence[str | None]) -> str:
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    for reason, pattern in _BY_NAME.items():
        if pattern.search(words):
            return reason
    known = [value.strip() for value in values if value and value.strip() not in MISSING]
    for role, fits in (("an address", _is_address), ("a time", _TIME.match)):
        if 2 * sum(bool(fits(value)) for value in known) > len(known):
            return role
    if list(values) == [""]:
        return CATEGORY
    numbers = pl.Series(known, dtype=pl.String).cast(pl.Float64, strict=False)
    is_text = FLOW_COLUMNS.get(name) == pl.String or 2 * numbers.null_count() > len(known)
    return CATEGORY if is_text else NUMBER


def _is_address(text: str) -> bool:
    try:
        return bool(_MAC.match(text) or canonical_address(text))
    except ValueError:
        return False


def build_table(roles: Mapping[str, str]) -> Table:
    numbers, texts = (tuple(sorted(n for n in roles if roles[n] == role)) for role in (NUMBER, CATEGORY))
    if not 0 < len(numbers) + len(texts) <= MAX_FEATURES:
        raise StreamidsError(
            f"a table needs 1 to {MAX_FEATURES} columns to learn from, not {len(numbers) + len(texts)}"
        )
    aliases = {name: name for name in (*numbers, *texts)}
    aliases |= {name: role for name, role in roles.items() if role in (LABEL, CLASS)}
    renamed = {name: _feature_name(name, roles[name]) for name in (*numbers, *texts)}

    def normalise(cells: Cells) -> Columns:
        columns: Columns = {renamed[name]: cells.measure(name) for name in numbers}
        return columns | {renamed[name]: cells.text(name) for name in texts}

    digest = hashlib.sha256(repr((numbers, texts)).encode()).hexdigest()[:10]
    layout = Layout(
        f"table-{digest}",
        tuple(renamed[name] for name in numbers),
        tuple((renamed[name], CATEGORY_SLOTS) for name in texts),
    )
    return Table("table", (), numbers, texts, normalise, {}, layout, aliases, label=by_name, roles=roles)


def _feature_name(name: str, role: str) -> str:
    """Keep clear of names that mean something else to later stages, or to Polars."""
    reserved: Any = (RECORD_COLUMNS | FLOW_COLUMNS).get(name)
    fits = reserved is None or (reserved.is_numeric() if role == NUMBER else reserved == pl.String)
    if name in RECORD_COLUMNS or name in ("src_ip", "dst_ip", "time") or not fits:
        return f"{name}_"
    return f"_{name}" if name == "*" or name.startswith("^") else name


def describe(roles: Mapping[str, str]) -> str:
    def listed(*wanted: str) -> str:
        return ", ".join(name for name, role in roles.items() if role in wanted)

    used = (NUMBER, CATEGORY, LABEL, CLASS, NESTED)
    parts = {
        "numbers": listed(NUMBER),
        "categories": listed(CATEGORY),
        "label": listed(LABEL, CLASS) or "none",
        "left out": ", ".join(f"{name} ({role})" for name, role in roles.items() if role not in used),
    }
    return "a table; " + "; ".join(f"{title}: {names}" for title, names in parts.items() if names)
