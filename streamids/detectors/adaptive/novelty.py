"""The half of `adaptive` that needs no labels: test a chunk, then train on what was normal in it.

    score = |residual| * max(1, boost) / threshold
    boost^2 = (|residual|^2 + c) / (|residual - mean residual|^2 + c)

The mean residual is a moving average over the last few chunks, so the boost is large for a record
that is odd in the same way as many just before it. c is about a normal record's squared residual.

Known weakness: what is there during warm-up, or arrives slowly enough, is taken as normal.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from streamids.detectors.adaptive import tuning
from streamids.detectors.adaptive.denoiser import Denoiser
from streamids.detectors.adaptive.drift import DriftChart
from streamids.detectors.adaptive.reservoir import Reservoir
from streamids.detectors.adaptive.scaler import column_owners, columns_of
from streamids.detectors.adaptive.threshold import Histogram
from streamids.detectors.contract import CHUNK
from streamids.detectors.noise import next_key, seed_key
from streamids.detectors.products import row_sums
from streamids.features.space import FeatureSpace
from streamids.formats.records import BENIGN, UNKNOWN


class Tested(NamedTuple):
    residual: jax.Array
    error: jax.Array
    """The score before it is divided by a threshold."""


class Novelty(NamedTuple):
    denoiser: Denoiser
    reservoir: Reservoir
    errors: Histogram
    chart: DriftChart
    mean_residual: Any
    key: Any
    seen: Any = np.float32(0)

    @classmethod
    def untrained(cls, space: FeatureSpace, seed: int) -> Self:
        denoiser, mean_residual = Denoiser.untrained(space, seed), np.zeros(space.width, np.float32)
        return cls(
            denoiser, Reservoir.empty(space), Histogram.empty(), DriftChart(), mean_residual, seed_key(seed)
        )

    @property
    def ready(self) -> Any:
        return (self.seen >= tuning.WARM_UP) & (self.reservoir.offered >= tuning.FEWEST)

    @property
    def held(self) -> Any:
        """A young model knows too little to call a change abrupt."""
        return self.chart.holds_learning & ~self.reservoir.young

    def test(self, space: FeatureSpace, rows: Any) -> Tested:
        residual = self.denoiser.residual(space, rows)
        return Tested(residual, self._boosted(residual, self.mean_residual))

    def _boosted(self, residual: jax.Array, mean: jax.Array) -> jax.Array:
        alone, together = row_sums(residual**2), row_sums((residual - mean) ** 2)
        usual = self.errors.quantile(0.5) ** 2 + tuning.LEAST_THRESHOLD**2
        return jnp.sqrt(alone * jnp.maximum((alone + usual) / (together + usual), 1))

    def train(self, space: FeatureSpace, rows: Any, tested: Tested) -> Self:
        """Rows labelled benign are learnt whatever they score, and those labelled attacks never."""
        benign = rows.label == BENIGN
        mean_residual = (self.ready & ~benign) / CHUNK @ tested.residual
        # With hindsight the chunk boosts itself, so the start of a flood is not learnt before it is flagged.
        error = jnp.maximum(tested.error, self._boosted(tested.residual, mean_residual))
        score = error / self.errors.threshold(tuning.DEFAULT_RATE) * self.ready
        in_tail = self.ready & (tested.error > self.errors.quantile(tuning.TAIL))
        eligible = benign | ((rows.label == UNKNOWN) & ~_indicated(space, rows))
        # With no client to go by, a bare anomaly gets the benefit of the doubt while anomalies are few.
        lenient = (rows.hosts[:, 0] == 0) & ((score >= 1).mean() <= tuning.FAR_TAIL)
        passed = score < jnp.where(lenient, tuning.MILD / 2, 1)
        normal = benign | (eligible & passed & ~(self.held & in_tail))
        mild = eligible & ~normal & (score < tuning.MILD)

        # With no anomalies the tail would look ever shorter; with all, an attack would stretch it.
        counted = (normal + mild / mild.sum().clip(1)) * ~self.held
        reservoir = self.reservoir.add(rows, normal, mild, self.key)
        seen = self.seen + CHUNK

        def step(number: jax.Array, denoiser: Denoiser) -> Denoiser:
            key = next_key(self.key) + number.astype(jnp.uint32)
            return denoiser.step(columns_of(space, reservoir.batch(rows, normal, key)), key)

        # The steps fall in proportion to the records seen, to one a chunk.
        steps = (tuning.FIRST_STEPS * tuning.WARM_UP / seen).clip(1, tuning.FIRST_STEPS).astype(jnp.int32)
        return type(self)(
            lax.fori_loop(0, steps * (reservoir.offered > 0), step, self.denoiser),
            reservoir,
            self.errors.add(tested.error, counted),
            self.chart.add(in_tail & eligible & ~benign, ~benign & (score >= tuning.MILD)),
            self.mean_residual + tuning.SMOOTHING * (mean_residual - self.mean_residual),
            next_key(self.key),
            seen,
        )

    def status(self, space: FeatureSpace) -> dict[str, Any]:
        chart, mean_residual = jax.tree.map(np.asarray, (self.chart, self.mean_residual))
        shifts = np.bincount(column_owners(space), mean_residual**2)
        moved = [(space.numeric + space.categorical)[place] for place in np.argsort(-shifts)[:3]]
        offered = float(self.reservoir.offered)
        return {
            "warm_up": min(float(self.seen) / tuning.WARM_UP, offered / tuning.FEWEST, 1.0),
            "drift": bool(chart.drifting),
            "drift_level": round(float(chart.tail + chart.gross) / tuning.TAIL, 2),
            "drift_features": moved if chart.drifting else [],
            "learning_held": bool(chart.holds_learning) and offered >= tuning.YOUTH,
        }


def _indicated(space: FeatureSpace, rows: Any) -> jax.Array:
    """Some attacks build up by degrees, and only their indicators keep them from being followed as change."""
    indicated = jnp.zeros(CHUNK, bool)
    for place, level in space.indicators:
        indicated |= rows.numeric[:, place] > level
    return indicated
