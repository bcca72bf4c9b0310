"""The classifier that labels train: one hidden layer, an attack logit and a logit per attack class.

Each number also enters through a periodic embedding, which lets the network single out a narrow range,
such as a port, as a tree can: Gorishniy, Rubachev and Babenko, "On Embeddings for Numerical Features in
Tabular Deep Learning", 2022. Triangle waves stand in for sine and cosine, which are slow on a CPU.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax

from streamids.detectors.adaptive import tuning
from streamids.detectors.adaptive.scaler import Scaler
from streamids.detectors.autoencoder import Network, init_network, initial_state, one_hot
from streamids.detectors.products import weighted
from streamids.features.space import CLASS_SLOTS, FeatureSpace
from streamids.formats.records import ATTACK, UNKNOWN


def embed(space: FeatureSpace, scaler: Scaler, rows: Any) -> jax.Array:
    numbers = scaler.scale(rows.numeric)
    waves = (2 * jnp.abs(phase - 2 * jnp.floor(phase / 2) - 1) - 1 for phase in (numbers, numbers + 0.5))
    return jnp.hstack([numbers, *waves, one_hot(rows.codes, space.slots)])


def losses(logits: jax.Array, rows: Any) -> jax.Array:
    """Each row's cross-entropy: of its label, and of its class if it names one."""
    named = rows.attack_class[:, None] == np.arange(CLASS_SLOTS)
    of_class = -jnp.sum(jax.nn.log_softmax(logits[:, 1:]), axis=1, where=named)
    of_label = optax.sigmoid_binary_cross_entropy(logits[:, 0], rows.label == ATTACK)
    return jnp.where(rows.label == UNKNOWN, 0, of_label + of_class)


class Classifier(NamedTuple):
    network: Network
    adam: Any

    @classmethod
    def untrained(cls, space: FeatureSpace, seed: int) -> Self:
        widths = [space.width + 2 * len(space.numeric), tuning.CLASSIFIER_HIDDEN, 1 + CLASS_SLOTS]
        network = init_network(widths, seed)
        return cls(network, initial_state(_optimiser().init, network))

    def logits(self, inputs: jax.Array) -> jax.Array:
        """Per row: the log-odds of an attack, then the logits of its class."""
        hidden, output = self.network
        signal = jax.nn.relu(weighted(inputs, hidden.weights) + hidden.bias)
        logits: jax.Array = weighted(signal, output.weights) + output.bias
        return logits

    def step(self, inputs: jax.Array, rows: Any) -> Self:
        def loss(network: Network) -> jax.Array:
            return losses(self._replace(network=network).logits(inputs), rows).mean()

        updates, adam = _optimiser().update(jax.grad(loss)(self.network), self.adam, self.network)
        return type(self)(optax.apply_updates(self.network, updates), adam)


def _optimiser() -> optax.GradientTransformation:
    return optax.adam(tuning.LEARNING_RATE, b1=tuning.MOMENTUM)
