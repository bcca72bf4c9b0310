"""The one scaler: input = arcsinh((log value - mean) / deviation), by the moments of normal traffic."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.detectors.adaptive import tuning
from streamids.detectors.contract import CHUNK
from streamids.detectors.products import column_sums
from streamids.features.space import FeatureSpace


def on_log_scale(space: FeatureSpace, rows: Any) -> Any:
    """All else in this package takes rows in this form."""
    logs = rows.numeric if space.logged else jnp.sign(rows.numeric) * jnp.log(1 + jnp.abs(rows.numeric))
    return rows._replace(numeric=logs)


def column_owners(space: FeatureSpace) -> NDArray[np.intp]:
    """The feature that each column belongs to, once the categories are one-hot."""
    widths = (1,) * len(space.numeric) + space.slots
    return np.repeat(np.arange(len(widths)), widths)


def columns_of(space: FeatureSpace, rows: Any) -> jax.Array:
    """Numbers, then one-hot categories. What the sensor did not give is NaN."""
    owners, numbers = column_owners(space), len(space.numeric)
    slots = np.arange(space.width) - owners.searchsorted(owners)
    optional = np.isin(owners, [numbers + space.categorical.index(name) for name in space.optional])
    # A product hands each column its feature's code, since XLA is slow to gather or to concatenate.
    belongs = owners == numbers + np.arange(len(space.slots))[:, None]
    codes = rows.codes.astype(jnp.float32) @ belongs.astype(np.float32)
    categories = jnp.where(optional & (codes == 0), jnp.nan, codes == slots)
    return categories.at[:, :numbers].set(rows.numeric)


class Scaler(NamedTuple):
    """Running moments of each column, over the rows in which it is known."""

    weight: Any
    mean: Any
    variance: Any

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        return cls._make(np.zeros(space.width, np.float32) for _ in cls._fields)

    @property
    def deviation(self) -> Any:
        return (self.variance + tuning.LEAST_DEVIATION**2) ** 0.5

    @property
    def familiarity(self) -> Any:
        """From 0 to 1: a field that a sensor starts to give counts by degrees."""
        return (self.weight + 1) / (self.weight.max() + 1)

    def scale(self, columns: Any) -> Any:
        """For all columns or the numbers alone, in NumPy or JAX. What is not known becomes 0."""
        arrays, used = columns.__array_namespace__(), slice(columns.shape[1])
        z = (columns - self.mean[used]) / self.deviation[used]
        # XLA's own arcsinh takes several times as long.
        return arrays.where(arrays.isnan(z), 0, arrays.sign(z) * arrays.log(abs(z) + arrays.sqrt(z**2 + 1)))

    def update(self, columns: jax.Array) -> Self:
        """Offsets are taken after the arcsinh, so that one wild value cannot blind a feature."""
        known = ~jnp.isnan(columns)
        offsets = jnp.where(self.weight > 0, self.scale(columns) * self.deviation, jnp.nan_to_num(columns))
        weight = self.weight + column_sums(known.astype(jnp.float32))
        shift = column_sums(offsets) / weight.clip(1)
        variance = (self.weight * self.variance + column_sums(offsets**2)) / weight.clip(1) - shift**2
        most = tuning.HORIZON / CHUNK * len(columns)
        return type(self)(weight.clip(max=most), self.mean + shift, variance.clip(0))
