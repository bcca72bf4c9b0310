"""The classifier that labels train: one hidden layer, an attack logit and a logit per attack class."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.autoencoder import Network, init_network, one_hot
from streamids.detectors.products import weighted
from streamids.features.space import CLASS_SLOTS, FeatureSpace
from streamids.formats.records import ATTACK, UNKNOWN

HIDDEN = 64
RATE = 0.007
# Little momentum: when a new attack begins, the first few steps count.
MOMENTUM, SMOOTHING = 0.5, 0.999
WEIGHT_DECAY = 0.01
CLASS_WEIGHT = 0.3
# Cycles per standard deviation, and phase, of the waves that each feature also passes through.
WAVES = ((0.5, 0.0), (0.5, 0.25))


class Head(NamedTuple):
    network: Network
    momentum: Network
    squares: Network
    steps: Any

    @classmethod
    def untrained(cls, space: FeatureSpace, seed: int) -> Self:
        inputs = space.width + len(WAVES) * len(space.numeric)
        network = init_network([inputs, HIDDEN, 1 + CLASS_SLOTS], seed)
        momentum, squares = (jax.tree.map(np.zeros_like, network) for _ in range(2))
        return cls(network, momentum, squares, np.float32(0))

    def step(self, inputs: jax.Array, label: jax.Array, attack_class: jax.Array) -> Self:
        """One AdamW step."""
        gradients = jax.grad(_objective)(self.network, inputs, label, attack_class)
        steps = self.steps + 1
        momentum = jax.tree.map(lambda old, new: new + MOMENTUM * (old - new), self.momentum, gradients)
        squares = jax.tree.map(lambda old, new: new**2 + SMOOTHING * (old - new**2), self.squares, gradients)
        rate = RATE * jnp.sqrt(1 - SMOOTHING**steps) / (1 - MOMENTUM**steps)
        network = jax.tree.map(
            lambda value, mean, square: (
                value - rate * (mean / (jnp.sqrt(square) + 1e-5) + WEIGHT_DECAY * value)
            ),
            self.network,
            momentum,
            squares,
        )
        return type(self)(network, momentum, squares, steps)


def embed(standard: jax.Array, codes: jax.Array, slots: tuple[int, ...]) -> jax.Array:
    """The head's inputs. Triangle waves let it single out a narrow range, such as a port, as a tree can."""
    cycles = (standard * frequency + phase for frequency, phase in WAVES)
    waves = (3 * (jnp.abs(cycle - jnp.floor(cycle) - 0.5) - 0.25) for cycle in cycles)
    return jnp.concatenate([standard, *waves, one_hot(codes, slots)], axis=1)


def predict(network: Network, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The log-odds of an attack, and the logits of its class."""
    hidden, output = network
    signal = jax.nn.relu(weighted(inputs, hidden.weights) + hidden.bias)
    logits = weighted(signal, output.weights) + output.bias
    return logits[:, 0], logits[:, 1:]


def losses(logits: tuple[jax.Array, jax.Array], label: jax.Array, attack_class: jax.Array) -> jax.Array:
    """Each row's cross-entropy: of its label, and of its class if it names one."""
    odds, classes = logits
    named = attack_class[:, None] == np.arange(CLASS_SLOTS)
    class_loss = -jnp.sum(jax.nn.log_softmax(classes), axis=1, where=named)
    loss = jax.nn.softplus(jnp.where(label == ATTACK, -odds, odds)) + CLASS_WEIGHT * class_loss
    return jnp.where(label == UNKNOWN, 0, loss)


def _objective(network: Network, inputs: jax.Array, label: jax.Array, attack_class: jax.Array) -> jax.Array:
    return jnp.mean(losses(predict(network, inputs), label, attack_class))
