"""The drift test: an EWMA control chart of the share of records in the tail of the errors.

Roberts, "Control Chart Tests Based on Geometric Moving Averages", 1959. Gross anomalies are charted
apart: they are never learnt, so they need not hold up the learning of the rest.
"""

from typing import Any, NamedTuple, Self, cast

import jax
import numpy as np
import optax

from streamids.detectors.adaptive import tuning


class DriftChart(NamedTuple):
    tail: Any = np.float32(0)
    gross: Any = np.float32(0)

    def add(self, in_tail: jax.Array, gross: jax.Array) -> Self:
        latest = type(self)((in_tail & ~gross).mean(), gross.mean())
        return cast(Self, optax.incremental_update(latest, self, tuning.SMOOTHING))

    @property
    def holds_learning(self) -> Any:
        return self.tail > tuning.DRIFT_LIMIT

    @property
    def drifting(self) -> Any:
        return self.tail + self.gross > tuning.DRIFT_LIMIT
