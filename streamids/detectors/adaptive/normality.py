"""A model of normal traffic: the autoencoder, its units, and how large its errors usually are."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.compiling import compiled
from streamids.detectors.adaptive import denoiser, limits
from streamids.detectors.adaptive.sample import Sample
from streamids.detectors.adaptive.units import Units, column_owners
from streamids.detectors.autoencoder import Network
from streamids.detectors.contract import Explanation
from streamids.detectors.noise import uniform
from streamids.features.space import FeatureSpace

# What is learnt is decided at this false-alarm rate, whichever one the user sets for the verdicts.
RATE_FOR_LEARNING = 0.001
# Plain distance from the centre counts a little, so that an attack in the baseline still stands out.
DISTANCE_WEIGHT = 0.05
# A fourth power lets one feature that is far out outweigh many that are a little off.
PEAK_WEIGHT = 0.3
# How much of a record's departure is its distance from the centre, and not its residual.
DEPARTURE_FROM_CENTRE = 0.4
BATCH = 64
FIRST_STEPS, LATER_STEPS = 300, 24


class Fit(NamedTuple):
    """How well records fit the model, per input column."""

    errors: jax.Array
    departure: jax.Array


class Normality(NamedTuple):
    units: Units
    network: Network
    usual_error: Any
    usual_departure: Any
    tail: Any

    @classmethod
    def untrained(cls, space: FeatureSpace, seed: int) -> Self:
        one, tail = np.float32(1), np.full(len(limits.SHARES), 100 * space.width, np.float32)
        return cls(Units.blank(space), denoiser.untrained(space.width, seed), one, one, tail)

    def compare(self, space: FeatureSpace, logs: jax.Array, codes: jax.Array) -> Fit:
        inputs, known = self.units.encode(space, logs, codes)
        residual = (inputs - denoiser.restore(self.network, inputs)) * known
        errors = _penalty(residual) + DISTANCE_WEIGHT * _penalty(inputs)
        return Fit(errors, residual + DEPARTURE_FROM_CENTRE * (inputs - residual))

    def explain(self, space: FeatureSpace, logs: jax.Array, codes: jax.Array) -> Explanation:
        """A far-out record upsets the reconstruction of its ordinary features too, so a feature's
        share is its error weighted by how rare its value is by itself."""
        owners, split = column_owners(space), len(space.numeric)
        by_feature = np.eye(owners[-1] + 1, dtype=np.float32)[owners]
        inputs, known = self.units.encode(space, logs, codes)
        # Half the negative log-likelihood, which for a number is its square in these units.
        unlikely = -jnp.log(self.units.centre[split:] + 0.01).clip(max=0) / 2 * (inputs[:, split:] > 0)
        rarity = jnp.hstack([inputs[:, :split] ** 2, unlikely]) * known @ by_feature
        share: Any = self.compare(space, logs, codes).errors @ by_feature * rarity**2 / (1 + rarity**2)
        # What is expected of the odd features is what the others imply, so the odd ones are hidden.
        ordinary = (share < 0.2 * share.max(axis=1, keepdims=True)) & (rarity < 1)
        implied = denoiser.restore(self.network, inputs * ordinary[:, owners])
        expected: Any = self.units.decode(space, implied.clip(-1, 1))
        return Explanation(share, expected)


def _penalty(difference: jax.Array) -> jax.Array:
    return difference**2 * (1 + PEAK_WEIGHT * difference**2)


class Trainer:
    def __init__(self, space: FeatureSpace) -> None:
        self._space = space
        self._train = compiled(self._trained, space)

    def fit(self, model: Normality, sample: Sample, key: Any, *, afresh: bool, margin: float) -> Normality:
        """Units, network and limits all come from the one sample, so they always agree."""
        size = int(sample.size)
        units = Units.measure(self._space, np.asarray(sample.logs)[:size], np.asarray(sample.codes)[:size])
        has_new_feature = np.any((units.gain > 0) & (np.asarray(model.units.gain) == 0))
        steps, rate = (FIRST_STEPS, 0.01) if afresh or has_new_feature else (LATER_STEPS, 0.005)
        network, *sizes = self._train(
            model._replace(units=units), sample, np.int32(steps), np.float32(rate), key
        )
        errors, departures = (np.asarray(column)[:size] for column in sizes)
        tail = limits.tail_of(errors) * np.float32(margin)
        most = limits.limit(tail, RATE_FOR_LEARNING)
        error, departure = (
            np.float32(column.clip(max=most).mean() + 0.01) for column in (errors, departures)
        )
        return Normality(units, network, error, departure, tail)

    def _trained(self, model: Normality, sample: Sample, steps: Any, rate: Any, key: Any) -> tuple[Any, ...]:
        inputs, known = model.units.encode(self._space, sample.logs, sample.codes)

        def draw(key: jax.Array) -> tuple[jax.Array, jax.Array]:
            rows = (uniform(key, (BATCH,)) * sample.size).astype(jnp.int32)
            return inputs[rows], known[rows]

        network = denoiser.fit(model.network, draw, steps, rate, key)
        fit = model._replace(network=network).compare(self._space, sample.logs, sample.codes)
        return network, fit.errors.sum(axis=1), jnp.sum(fit.departure**2, axis=1)
