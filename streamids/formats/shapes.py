"""Where the record is in a JSON message. That follows from the message's keys alone: its shape."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import orjson

from streamids.formats.catalogue import Catalogue
from streamids.formats.origins import ORIGIN_KEYS, is_interim
from streamids.formats.own_table import Table
from streamids.formats.sensor import Sensor

Path = tuple[str, ...]
Shape = tuple[Path, ...]

MAX_DEPTH = 8
MAX_KEYS = 4096

# Where shippers put a line that they have not parsed, best first.
CARRIERS: tuple[Path, ...] = (
    ("message",), ("log",), ("event", "original"), ("MESSAGE",), ("Message",), ("_raw",), ("body",),
    ("line",), ("payload",), ("data",),
)  # fmt: skip


class Unusable(Exception):  # noqa: N818
    """A message that cannot be read; the text is the cause."""


@dataclass(frozen=True)
class Plan:
    """How to read messages of one shape. With no sensor and no carrier they are not flows."""

    sensor: Sensor | None = None
    root: Path = ()
    fields: Mapping[str, Path] = field(default_factory=dict)
    carriers: tuple[Path, ...] = ()
    other_event: bool = False
    stays_other: bool = False
    """Whether it is another event whatever keys are added, short of those that make it a sensor's record."""
    contested: frozenset[Path] = frozenset()
    """Paths that were preferred to another spelling of their field."""
    origins: tuple[Path, ...] = ()
    """Values that may name the log which the record came from."""

    @property
    def tagged_interim(self) -> bool:
        return any(map(is_interim, self.root))


def flatten(document: dict[str, Any]) -> dict[Path, Any]:
    """Every value under its path, objects included."""
    flat: dict[Path, Any] = {}
    level: list[tuple[Path, dict[str, Any]]] = [((), document)]
    for _ in range(MAX_DEPTH):
        deeper = []
        for prefix, inner in level:
            for key, value in inner.items():
                flat[path := (*prefix, key)] = value
                if type(value) is dict:
                    deeper.append((path, value))
        if len(flat) > MAX_KEYS:
            raise Unusable(f"the message has more than {MAX_KEYS} keys")
        if not (level := deeper):
            break
    return flat


def as_text(value: Any) -> str | None:
    """A JSON value as it would stand in a CSV cell."""
    if value is None or type(value) is str:
        return value
    return orjson.dumps(value).decode()


def joined(value: Any, key: str) -> str | None:
    """An array's texts, or those under `key` in its objects, as Zeek writes a list in TSV."""
    if type(value) is not list:
        return value if type(value) is str else None
    items = [item.get(key) if type(item) is dict else item for item in value]
    return ",".join([item for item in items if type(item) is str])


def plan_for(shape: Shape, catalogue: Catalogue, tables: Iterable[Table]) -> Plan:
    """Adding keys to a shape can only move its plan up this function, which decoders.py relies on."""
    roots, present = list(_roots(shape)), set(shape)
    carriers = tuple(path for path in CARRIERS if path in present)
    for root, paths, columns in roots:
        if sensor := catalogue.recognise(columns):
            plan = _bound(sensor, root, paths, columns, catalogue)
            if sensor.may_carry_original and carriers:
                return replace(plan, carriers=carriers, origins=_origins(shape))
            return replace(plan, origins=_origins(shape)) if sensor.has_interim_logs else plan
    if others := [columns for _, _, columns in roots if catalogue.is_other_event(columns)]:
        # A log that is known only by its name, or by having no other keys, may yet be an envelope.
        stays = any(catalogue.is_other_event([*columns, "message"]) for columns in others)
        return Plan(other_event=True, stays_other=stays)
    _, paths, columns = roots[0]
    for table in tables:
        if table.holds(set(columns)):
            return _bound(table, (), paths, columns, catalogue)
    return Plan(carriers=carriers, origins=_origins(shape))


def _origins(shape: Shape) -> tuple[Path, ...]:
    return tuple(path for path in shape if path[-1] in ORIGIN_KEYS)


def _roots(shape: Shape) -> Iterator[tuple[Path, list[Path], list[str]]]:
    """Each object that might be the record, outermost first, with the paths and dotted names in it."""
    inside: dict[Path, list[Path]] = {(): []}
    for path in shape:
        for depth in range(min(len(path), 4)):
            inside.setdefault(path[:depth], []).append(path)
    for root in sorted(inside, key=lambda root: (len(root), root)):
        yield root, inside[root], [".".join(path[len(root) :]) for path in inside[root]]


def _bound(sensor: Sensor, root: Path, paths: list[Path], columns: list[str], catalogue: Catalogue) -> Plan:
    positions = catalogue.bind(sensor, columns)
    fields = {name: paths[found[0]] for name, found in positions.items()}
    return Plan(
        sensor,
        root,
        fields,
        contested=frozenset(paths[found[0]] for found in positions.values() if len(found) > 1),
    )
