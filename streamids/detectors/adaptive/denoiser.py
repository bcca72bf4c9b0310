"""A denoising autoencoder, which learns to restore inputs that were hidden from it, with its scaler.

Vincent, Larochelle, Bengio and Manzagol, "Extracting and Composing Robust Features with Denoising
Autoencoders", 2008. The output is linear, since the inputs are not confined to 0..1.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax

from streamids.detectors.adaptive import tuning
from streamids.detectors.adaptive.scaler import Scaler, column_owners, columns_of
from streamids.detectors.autoencoder import Network, init_network, initial_state
from streamids.detectors.contract import Explanation
from streamids.detectors.noise import uniform
from streamids.detectors.products import weighted
from streamids.features.space import FeatureSpace


class Denoiser(NamedTuple):
    scaler: Scaler
    network: Network
    adam: Any

    @classmethod
    def untrained(cls, space: FeatureSpace, seed: int) -> Self:
        network = init_network([space.width, tuning.HIDDEN, space.width], seed)
        return cls(Scaler.empty(space), network, initial_state(_optimiser().init, network))

    def restore(self, inputs: jax.Array) -> jax.Array:
        inner, outer = self.network
        hidden = jnp.tanh(weighted(inputs * self.scaler.familiarity, inner.weights) + inner.bias)
        restored: jax.Array = weighted(hidden, outer.weights) + outer.bias
        return restored

    def residual(self, space: FeatureSpace, rows: Any) -> jax.Array:
        """Per column; 0 where the value is not known."""
        columns, weights = columns_of(space, rows), jnp.ones(space.width)
        for place, _ in space.indicators:
            weights = weights.at[place].set(tuning.INDICATOR_WEIGHT)
        inputs = self.scaler.scale(columns)
        residual = inputs - tuning.RECONSTRUCTION_WEIGHT * self.restore(inputs)
        return jnp.where(jnp.isnan(columns), 0, residual * weights * self.scaler.familiarity)

    def step(self, columns: jax.Array, key: jax.Array) -> Self:
        """Update the scaler, and take one Adam step on the squared error."""
        model = self._replace(scaler=self.scaler.update(columns))
        inputs = model.scaler.scale(columns)
        shown = inputs * (uniform(key, inputs.shape, 1) >= tuning.CORRUPTION)

        def loss(network: Network) -> jax.Array:
            restored = model._replace(network=network).restore(shown)
            return jnp.sum((restored - inputs) ** 2, where=~jnp.isnan(columns)) / len(columns)

        updates, adam = _optimiser().update(jax.grad(loss)(self.network), self.adam)
        return model._replace(network=optax.apply_updates(self.network, updates), adam=adam)

    def explain(self, space: FeatureSpace, rows: Any) -> Explanation:
        """A far-out record upsets the reconstruction of its ordinary features too, so a feature's
        share is its squared residual, weighted by how rare its value is by itself."""
        owners, inputs = column_owners(space), self.scaler.scale(columns_of(space, rows))
        by_feature = np.eye(owners[-1] + 1, dtype=np.float32)[owners]
        rarity = inputs**2 @ by_feature
        share: Any = self.residual(space, rows) ** 2 @ by_feature * rarity
        # What is expected of the odd features is what the ordinary ones imply.
        implied = self.restore(inputs * (share <= share.mean(axis=1, keepdims=True))[:, owners])
        columns = self.scaler.mean + jnp.sinh(implied) * self.scaler.deviation
        logs, *chances = jnp.split(columns, np.cumsum((len(space.numeric), *space.slots))[:-1], axis=1)
        numbers = logs if space.logged else jnp.nan_to_num(jnp.sign(logs) * jnp.expm1(jnp.abs(logs)))
        expected: Any = jnp.column_stack([numbers, *(chance.argmax(axis=1) for chance in chances)])
        return Explanation(share, expected)


def _optimiser() -> optax.GradientTransformation:
    return optax.adam(tuning.LEARNING_RATE, eps=tuning.EPSILON)
