"""The features of normalised flows."""

from functools import partial
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.compiling import compiled
from streamids.errors import StreamidsError
from streamids.features.catalogue import NUMERIC, describe
from streamids.features.clock_faults import ClockMonitor
from streamids.features.context import Context, advance, new_context
from streamids.features.outcomes import Sizes
from streamids.features.settings import FeatureSettings
from streamids.features.space import HOSTS
from streamids.features.traits import CATEGORIES, Keys, TraitReader

__all__ = ["FlowFeatures", "describe", "stateless"]

# Flows per call. A fixed shape means one compilation, and the same rounding whatever the batch size.
SPAN = 2048

_NAMES = {
    feature: pl.Series(feature, names, pl.Enum([name for name in names if name]))
    for feature, names in CATEGORIES.items()
}


class FlowFeatures:
    """One stream's features. They depend on the flows so far, and not on how those were batched."""

    numeric: ClassVar[tuple[str, ...]] = tuple(NUMERIC)
    # A vocabulary keeps its last slot for names that do not fit.
    categorical: ClassVar[tuple[tuple[str, int], ...]] = tuple(
        (feature, len(names) + 1) for feature, names in CATEGORIES.items()
    )

    def __init__(self, settings: FeatureSettings) -> None:
        self._reader = TraitReader(settings)
        self._context = _on_device(new_context())
        self.clock_monitor = ClockMonitor()

    def derive(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The features of the next flows in the stream. This advances the host context."""
        keys, sizes, codes = self._reader.read(frame)
        spans, faults = [], []
        for start in range(0, max(frame.height, 1), SPAN):
            span = slice(start, start + SPAN)
            count = np.int32(min(SPAN, frame.height - start))
            self._context, values, fault = _derive_span(
                self._context, _padded(keys[:, span]), _padded(sizes[:, span]), count
            )
            spans.append(values)
            faults.append(fault)
        self.clock_monitor.observe(*np.hstack(faults)[:, : frame.height])
        numeric = np.hstack(spans)[:, : frame.height]
        columns = [pl.Series(name, values) for name, values in zip(NUMERIC, numeric, strict=True)]
        # Not features: labels are tied to the hosts, and alerts need to know failures and replies.
        named = Keys(*keys)
        columns += map(pl.Series, HOSTS, (named.client, named.server))
        columns += [pl.Series("failed", named.failed > 0), pl.Series("reply", named.reply > 0)]
        return pl.DataFrame(
            columns + [_NAMES[feature][codes[feature].astype(np.uint32)] for feature in CATEGORIES]
        )

    def dump(self) -> dict[str, Any]:
        return {name: np.array(array) for name, array in self._context._asdict().items()}

    def restore(self, tree: dict[str, Any]) -> None:
        shapes = {name: array.shape for name, array in self._context._asdict().items()}
        if {name: np.shape(array) for name, array in tree.items()} != shapes:
            raise StreamidsError("the stored host context was written by another version of streamids")
        self._context = _on_device(Context(**tree))


def stateless(frame: pl.DataFrame, settings: FeatureSettings) -> pl.DataFrame:
    """The features of flows whose context is gone: those that need it are NaN."""
    return FlowFeatures(settings).derive(frame.with_columns(time=pl.lit(None, pl.Float64)))


def _on_device(context: Context) -> Context:
    return jax.device_put(context, may_alias=False)


def _padded(columns: NDArray[Any]) -> NDArray[Any]:
    padded = np.zeros((len(columns), SPAN), columns.dtype)
    padded[:, : columns.shape[1]] = columns
    return padded


@partial(compiled, donate_first=True)
def _derive_span(
    context: Context, keys: jax.Array, sizes: jax.Array, count: jax.Array
) -> tuple[Context, jax.Array, jax.Array]:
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
