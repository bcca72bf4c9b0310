"""Host context without its tables' empty rows, for snapshots and for a stream that has seen few hosts."""

from typing import Any

import jax
import numpy as np

from streamids.errors import StreamidsError
from streamids.features.context import Context, new_context
from streamids.features.table import ROW

Packed = dict[str, Any]
"""The arrays of a `Context` by name. A table is `used`, with a bit for each row, and those `rows`."""

_TABLES = ("channels", "pairs", "clients", "servers")
_SHAPES = {name: array.shape for name, array in new_context()._asdict().items()}


def pack(context: Context) -> Packed:
    packed: Packed = {name: np.asarray(array) for name, array in context._asdict().items()}
    return {name: _pack_table(array) if name in _TABLES else array.copy() for name, array in packed.items()}


def unpack(packed: Packed) -> Context:
    arrays = {name: _unpack_table(name, part) if name in _TABLES else part for name, part in packed.items()}
    return jax.device_put(Context(**arrays), may_alias=False)


def from_snapshot(stored: dict[str, Any]) -> Packed:
    """Its tables may be packed or whole."""
    try:
        arrays = {
            name: _unpack_table(name, part) if isinstance(part, dict) else part
            for name, part in stored.items()
        }
        if {name: np.shape(array) for name, array in arrays.items()} != _SHAPES:
            raise ValueError
    except (KeyError, IndexError, ValueError) as error:
        raise StreamidsError("the stored host context was written by another version of streamids") from error
    return pack(Context(**arrays))


def is_sparse(context: Context) -> bool:
    """Whether packing would at least halve it."""
    tags = [np.asarray(getattr(context, name))[..., 0] for name in _TABLES]
    return bool(2 * sum(map(np.count_nonzero, tags)) < sum(each.size for each in tags))


def _pack_table(table: Any) -> dict[str, Any]:
    rows = table.reshape(-1, ROW)
    used = rows[:, 0] != 0
    return {"used": np.packbits(used), "rows": rows.compress(used, axis=0)}


def _unpack_table(name: str, packed: dict[str, Any]) -> Any:
    table = np.zeros(_SHAPES[name], np.int32)
    rows = table.reshape(-1, ROW)
    rows[np.flatnonzero(np.unpackbits(packed["used"]).view(np.bool_))] = packed["rows"]
    return table
