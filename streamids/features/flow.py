"""The features of normalised flows."""

from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
from jax import lax
from numpy.typing import NDArray

from streamids.compiling import compiled
from streamids.features.catalogue import NUMERIC, describe
from streamids.features.categories import DIRECTIONS
from streamids.features.clock_faults import ClockMonitor
from streamids.features.context import Context, advance, new_context
from streamids.features.outcomes import Sizes
from streamids.features.packing import Packed, from_snapshot, is_sparse, pack, unpack
from streamids.features.settings import FeatureSettings
from streamids.features.space import HOSTS, Features
from streamids.features.traits import CATEGORIES, Keys, TraitReader
from streamids.formats.row_picking import row_numbers
from streamids.formats.words import Words

__all__ = ["FlowFeatures", "describe", "stateless"]

# Flows per call, and per step of its loop. Fixed shapes mean one compilation, and the same rounding
# whatever the batch size. A small batch pays for one block.
SPAN, _BLOCK = 2048, 256

_DIRECTIONS = pl.Series("direction", DIRECTIONS, pl.Enum([name for name in DIRECTIONS if name]))


class FlowFeatures:
    """One stream's features. They depend on the flows so far, and not on how those were batched."""

    numeric: ClassVar[tuple[str, ...]] = tuple(NUMERIC)
    # A vocabulary keeps its last slot for names that do not fit.
    categorical: ClassVar[tuple[tuple[str, int], ...]] = tuple(
        (feature, len(names) + 1) for feature, names in CATEGORIES.items()
    )

    def __init__(self, settings: FeatureSettings) -> None:
        self._reader = TraitReader(settings)
        self._context: Context | Packed = pack(new_context())
        self.clock_monitor = ClockMonitor()

    def advance(self, frame: pl.DataFrame) -> Features:
        """The features of the next flows in the stream. This advances the host context."""
        keys, sizes, codes = self._reader.read(frame)
        if not isinstance(self._context, Context):
            self._context = unpack(self._context)
        numeric = np.empty((frame.height, len(NUMERIC)), np.float32)
        faults = np.empty((2, frame.height), np.int32)
        for start in range(0, frame.height, SPAN):
            span, count = slice(start, start + SPAN), min(SPAN, frame.height - start)
            self._context, values, fault = _derive_span(
                self._context, _padded(keys[:, span]), _padded(sizes[:, span]), np.int32(count)
            )
            numeric[span], faults[:, span] = np.asarray(values)[:, :count].T, np.asarray(fault)[:, :count]
        self.clock_monitor.observe(*faults)
        named = Keys(*keys)
        return Features(
            numeric,
            [Words(names, codes[feature]) for feature, names in CATEGORIES.items()],
            np.column_stack([named.client, named.server]),
            [
                _DIRECTIONS[row_numbers(codes["direction"])],
                pl.Series("failed", named.failed > 0),
                pl.Series("reply", named.reply > 0),
            ],
        )

    def derive(self, frame: pl.DataFrame) -> pl.DataFrame:
        """`advance`, with a named column for each feature."""
        numeric, categories, hosts, for_alerts = self.advance(frame)
        columns = {
            **dict(zip(NUMERIC, numeric.T, strict=True)),
            **dict(zip(HOSTS, hosts.T, strict=True)),
            **{column.name: column for column in for_alerts},
            **{feature: words.to_series() for feature, words in zip(CATEGORIES, categories, strict=True)},
        }
        return pl.DataFrame(columns)

    def compact(self) -> None:
        if isinstance(self._context, Context) and is_sparse(self._context):
            self._context = pack(self._context)

    def dump(self) -> Packed:
        return pack(self._context) if isinstance(self._context, Context) else self._context

    def restore(self, stored: dict[str, Any]) -> None:
        self._context = from_snapshot(stored)


def stateless(frame: pl.DataFrame, settings: FeatureSettings) -> pl.DataFrame:
    """The features of flows whose context is gone: those that need it are NaN."""
    return FlowFeatures(settings).derive(frame.with_columns(time=pl.lit(None, pl.Float64)))


def _padded(columns: NDArray[Any]) -> NDArray[Any]:
    padded = np.zeros((len(columns), SPAN), columns.dtype)
    padded[:, : columns.shape[1]] = columns
    return padded


_Derived = tuple[Context, jax.Array, jax.Array]


@partial(compiled, donate_first=True, large=True)
def _derive_span(context: Context, keys: jax.Array, sizes: jax.Array, count: jax.Array) -> _Derived:
    def step(number: jax.Array, carry: _Derived) -> _Derived:
        start = number * _BLOCK
        its_keys, its_sizes = (lax.dynamic_slice_in_dim(part, start, _BLOCK, 1) for part in (keys, sizes))
        context, *results = _derive_block(carry[0], its_keys, its_sizes, jnp.minimum(count - start, _BLOCK))
        values, faults = (
            lax.dynamic_update_slice_in_dim(kept, new, start, 1)
            for kept, new in zip(carry[1:], results, strict=True)
        )
        return context, values, faults

    blank = jnp.zeros((len(NUMERIC), SPAN)), jnp.zeros((2, SPAN), jnp.int32)
    derived: _Derived = lax.fori_loop(0, -(-count // _BLOCK), step, (context, *blank))
    return derived


def _derive_block(context: Context, keys: jax.Array, sizes: jax.Array, count: jax.Array) -> _Derived:
    size = Sizes(*sizes)
    context, natural, timing = advance(context, Keys(*keys), size, count)
    natural |= size._asdict() | {
        "src_packet_size": size.src_bytes / jnp.maximum(size.src_packets, 1),
        "dst_packet_size": size.dst_bytes / jnp.maximum(size.dst_packets, 1),
        "sent_share": (size.src_bytes + 1) / (size.src_bytes + size.dst_bytes + 2),
    }
    scaled = [
        natural[name] if unit is None else jnp.log(1 + natural[name] / unit)
        for name, (_, unit) in NUMERIC.items()
    ]
    return context, jnp.stack(scaled), jnp.stack([timing.fault, timing.fault_minutes])
