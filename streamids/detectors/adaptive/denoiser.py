"""A denoising autoencoder: it learns to restore inputs that were hidden from it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from streamids.detectors.autoencoder import Network, init_network
from streamids.detectors.noise import uniform

HIDDEN = 32
HIDDEN_SHARE = 0.25


def untrained(width: int, seed: int) -> Network:
    return init_network([width, HIDDEN, width], seed)


def restore(network: Network, inputs: jax.Array) -> jax.Array:
    """The output is linear, since the inputs are not confined to 0..1 as the paper's are."""
    inner, outer = network
    restored: jax.Array = jnp.tanh(inputs @ inner.weights + inner.bias) @ outer.weights + outer.bias
    return restored


def fit(
    network: Network,
    draw: Callable[[jax.Array], tuple[jax.Array, jax.Array]],
    steps: Any,
    rate: Any,
    key: Any,
) -> Network:
    """Adam, with a rate that falls to 0. `draw` makes a batch, and where it is known, from a key."""

    def loss(network: Network, key: jax.Array) -> jax.Array:
        inputs, known = draw(key)
        shown = inputs * (uniform(key, inputs.shape, 1) >= HIDDEN_SHARE)
        return jnp.sum(((restore(network, shown) - inputs) * known) ** 2) / len(inputs)

    def step(number: jax.Array, carry: tuple[Network, Network, Network]) -> tuple[Network, Network, Network]:
        network, first, second = carry
        gradient = jax.grad(loss)(network, key + number.astype(jnp.uint32))
        first = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, first, gradient)
        second = jax.tree.map(lambda old, new: 0.99 * old + 0.01 * new**2, second, gradient)
        size = rate * (1 - number / steps) * jnp.sqrt(1 - 0.99 ** (number + 1))
        network = jax.tree.map(
            lambda value, mean, square: value - size * mean / (jnp.sqrt(square) + 1e-3),
            network,
            first,
            second,
        )
        return network, first, second

    zeros = jax.tree.map(jnp.zeros_like, network)
    fitted: Network = lax.fori_loop(0, steps, step, (network, zeros, zeros))[0]
    return fitted
