"""The fast path: typed decoders, compiled from the shapes of messages that the general path has read.

A decoder takes only messages whose keys lie between two shapes, both of which have the same plan, and
whose values have the types seen before. It refuses all else, so it can change speed but never a result.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import compress, repeat
from operator import iadd
from typing import Annotated, Any

import msgspec
import numpy as np

from streamids.formats.cells import Field
from streamids.formats.shapes import MAX_DEPTH, Path, Plan, Shape, joined
from streamids.formats.words import TextColumn

MAX_DECODERS = 8
MAX_PATHS = 400
_STEP = 1024
# Looking for a key costs about a tenth of a refusal.
_REFUSAL_COST = 10

_SCALAR = str | float | bool | None
_ITEM = _SCALAR | dict[str, _SCALAR | list[_SCALAR] | dict[str, _SCALAR]]
_UNUSED = _SCALAR | list[_ITEM]
_INT64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

Types = dict[Path, Any]
"""By path: dict for an object, list, _UNUSED, str, float, int, bool, or None if only null was seen."""


class Decoder:
    def __init__(self, plan: Plan, types: Types, required: frozenset[Path]) -> None:
        self.plan, self.types, self.required = plan, types, required
        self.hits = 0
        self._telling_key: bytes | None = None
        self._children: dict[Path, list[Path]] = {(): []} | {
            p: [] for p, kind in types.items() if kind is dict
        }
        for path in types:
            self._children[path[:-1]].append(path)
        read = dict.fromkeys((*plan.fields.values(), *plan.carriers, *plan.origins))
        leaves = [path for path in read if types[path] in (str, float, int, bool, list)]
        lists = plan.sensor.lists if plan.sensor else {}
        self._lists = {plan.fields[name]: key for name, key in lists.items() if name in plan.fields}
        used = {path[:depth] for path in leaves for depth in range(len(path) + 1)}
        self._used = {
            parent: {path: place for place, path in enumerate(paths) if path in used}
            for parent, paths in self._children.items()
        }
        self._floats = [path for path in leaves if types[path] is float]
        self._texts = [path for path in leaves if types[path] in (str, list) and path not in plan.carriers]
        self._decode = msgspec.json.Decoder(self._struct(())).decode

    def tell_apart_from(self, later: Sequence["Decoder"]) -> None:
        """Where logs are mixed, messages that lack a key of this one are refused without parsing them."""
        lacking = {
            path: sum(other.hits for other in later if path not in other.types)
            for path in self.types
            if path in self.required
        }
        path = max(lacking, key=lacking.__getitem__, default=None)
        self._telling_key = None
        if path and lacking[path] * _REFUSAL_COST > self.hits:
            self._telling_key = f'"{path[-1]}"'.encode()

    def take(self, messages: Sequence[bytes]) -> tuple[dict[Path, Field], list[int]]:
        """The used values of the messages that fit, and the positions of those that do not."""
        if self._telling_key is None:
            return self._take(messages)
        fits = np.fromiter(map(bytes.find, messages, repeat(self._telling_key)), np.intp, len(messages)) >= 0
        columns, refused = self._take(list(compress(messages, fits.tolist())))
        fits[np.flatnonzero(fits)[refused]] = False
        return columns, np.flatnonzero(~fits).tolist()

    def _take(self, messages: Sequence[bytes]) -> tuple[dict[Path, Field], list[int]]:
        refused: list[int] = []
        others: dict[Path, Any] = defaultdict(list, {path: TextColumn() for path in self._texts})
        numbers = np.empty((len(self._floats), len(messages)))
        # In steps, so that the objects made for values are freed while they are still in the cache.
        for start in range(0, len(messages), _STEP):
            taken = start - len(refused)
            structs = self._decode_all(messages[start : start + _STEP], start, refused)
            if not structs:
                continue
            values = self._values((), structs)
            for row, path in enumerate(self._floats):
                numbers[row, taken : taken + len(structs)] = np.fromiter(
                    values.pop(path), float, len(structs)
                )
            for path, column in values.items():
                key = self._lists.get(path)
                others[path].extend(column if key is None else [joined(value, key) for value in column])
        taken = len(messages) - len(refused)
        self.hits = self.hits // 2 + taken
        columns: dict[Path, Field] = others | {path: others[path].whole() for path in self._texts}
        return {**columns, **dict(zip(self._floats, numbers[:, :taken], strict=True))}, refused

    def _values(self, parent: Path, structs: list[Any]) -> dict[Path, list[Any]]:
        """A list for each used value in these objects, and in the objects within them."""
        flat: list[Any] = reduce(iadd, map(msgspec.structs.astuple, structs), [])
        values: dict[Path, list[Any]] = {}
        for path, place in self._used[parent].items():
            column = flat[place :: len(self._children[parent])]
            values |= self._values(path, column) if path in self._used else {path: column}
        return values

    def _decode_all(self, messages: Sequence[bytes], start: int, refused: list[int]) -> list[Any]:
        structs: list[Any] = []
        remaining, before = iter(messages), len(refused)
        while True:
            try:
                structs.extend(map(self._decode, remaining))
                return structs
            except (msgspec.DecodeError, UnicodeError):
                refused.append(start + len(structs) + len(refused) - before)

    def _struct(self, parent: Path) -> Any:
        fields: list[Any] = []
        for position, path in enumerate(self._children[parent]):
            kind = self.types[path]
            # JSON has no NaN, so it can stand for a missing number, and converts faster than None.
            default = math.nan if kind is float else None
            if kind is dict:
                kind = self._struct(path)
                default = None if path in self.required else kind()
            elif kind is list:
                kind = _UNUSED
            elif kind is not None and path not in self.plan.carriers:
                kind = (_INT64 if kind is int else kind) | None
            if path in self.required:
                fields.append((f"f{position}", kind, msgspec.field(name=path[-1])))
            else:
                fields.append((f"f{position}", kind, msgspec.field(name=path[-1], default=default)))
        return msgspec.defstruct(
            "Shape", fields, kw_only=True, frozen=True, forbid_unknown_fields=True, gc=False
        )


def learn(decoders: list[Decoder], flat: dict[Path, Any], plan_for: Callable[[Shape], Plan]) -> None:
    """Widen a decoder to take messages like this one, or add a decoder for them."""
    plan = plan_for(tuple(flat))
    types = _types(plan, flat)
    if types is None:
        return
    for position, decoder in enumerate(decoders):
        if wider := _widened(decoder, plan, types, plan_for):
            decoders[position] = wider
            return
    del decoders[MAX_DECODERS - 1 :]
    decoders.append(Decoder(plan, types, frozenset(types)))


def _types(plan: Plan, flat: dict[Path, Any]) -> Types | None:
    if len(flat) > MAX_PATHS or len(carriers := _carriers(plan, flat)) > (0 if plan.sensor else 1):
        return None
    types: Types = {}
    for path, value in flat.items():
        # msgspec cannot name a key that needs escaping.
        plain = path[-1].isprintable() and not {'"', "\\"} & set(path[-1]) and 0 < len(path[-1]) < 100
        if not plain or len(path) >= MAX_DEPTH or (type(value) is list and not _is_shallow(value)):
            return None
        types[path] = dict if type(value) is dict else _UNUSED
    for path in plan.origins:
        if type(flat[path]) not in (str, dict, type(None)):
            return None
        types[path] = None if flat[path] is None else type(flat[path])
    if plan.other_event:
        return types
    if plan.sensor is None:
        return types | dict.fromkeys(carriers, str) if carriers else None
    for name, path in plan.fields.items():
        kind = type(flat[path])
        if name in plan.sensor.numbers and kind is int:
            kind = float
        if kind is dict and name in plan.sensor.shadowed:
            continue
        if name in plan.sensor.lists and kind is not dict:
            types[path] = list
            continue
        if kind in (dict, list, bool if name in plan.sensor.numbers else float):
            return None
        types[path] = None if flat[path] is None else kind
    return types


def _is_shallow(array: list[Any]) -> bool:
    try:
        msgspec.convert(array, _UNUSED)
    except msgspec.ValidationError:
        return False
    return True


def _carriers(plan: Plan, flat: dict[Path, Any]) -> list[Path]:
    return [path for path in plan.carriers if type(flat[path]) is not dict]


def _widened(decoder: Decoder, plan: Plan, types: Types, plan_for: Callable[[Shape], Plan]) -> Decoder | None:
    if _target(decoder.plan) != _target(plan):
        return None
    merged = _merged_order(decoder.types, types)
    for path, kind in types.items():
        if merged[path] is None:
            merged[path] = kind
        elif kind is not None and merged[path] is not kind:
            return None
    required = decoder.required.intersection(types)
    widest = plan_for(tuple(merged))
    narrowest = plan_for(tuple(path for path in merged if path in required))
    if (
        len(merged) > MAX_PATHS
        or not widest.contested <= required
        or not _target(widest) == _target(narrowest) == _target(plan)
    ):
        return None
    wider = Decoder(widest, merged, required)
    wider.hits = decoder.hits
    return wider


def _merged_order(known: Types, new: Types) -> Types:
    """Keep keys in the order in which they are written: msgspec looks for the next one first."""
    order, position = list(known), 0
    for path in new:
        if path in known:
            position = order.index(path) + 1
        else:
            order.insert(position, path)
            position += 1
    return {path: known.get(path) for path in order}


def _target(plan: Plan) -> tuple[Any, ...]:
    return plan.sensor, plan.root, plan.carriers, plan.other_event, plan.stays_other
