"""The autoencoder network and Adagrad, as pure functions.

Nixon, Sedky and Hassan, "Autoencoders: A Low Cost Anomaly Detection Method for Computer Network
Data Streams", 2020.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.noise import uniform

Tree = TypeVar("Tree")


class Layer(NamedTuple):
    weights: Any
    bias: Any


Network = tuple[Layer, ...]


def hidden_widths(inputs: int, factor: float, layers: int) -> list[int]:
    """Symmetric widths, each `factor` times the one outside it.

    >>> hidden_widths(100, 0.6, 3)
    [60, 36, 60]
    """
    narrowing = min(factor, 1)
    half = [max(1, round(inputs * factor * narrowing**depth)) for depth in range(layers // 2 + 1)]
    return half + half[-2::-1]


def init_network(widths: list[int], seed: int) -> Network:
    """Glorot-uniform weights between each pair of `widths`, inputs and outputs included."""
    random = np.random.default_rng(seed)
    return tuple(
        Layer(
            (random.uniform(-1, 1, (fan_in, fan_out)) * (6 / (fan_in + fan_out)) ** 0.5).astype(np.float32),
            np.zeros(fan_out, np.float32),
        )
        for fan_in, fan_out in pairwise(widths)
    )


def initial_state(init: Callable[[Network], Any], network: Network) -> Any:
    """The state of an optax optimiser that starts at zero, without compiling a function for each array."""
    forms = jax.eval_shape(init, network)
    return jax.tree.map(lambda form: np.zeros(form.shape, form.dtype), forms)


def one_hot(codes: jax.Array, slots: tuple[int, ...]) -> jax.Array:
    """[rows, categorical features] to [rows, sum(slots)]."""
    position = np.arange(sum(slots))
    hot = jnp.zeros((len(codes), sum(slots)), bool)
    for feature, first in enumerate(np.cumsum((0, *slots))[:-1]):
        hot |= codes[:, feature, None] + first == position
    return hot.astype(jnp.float32)


def reconstruct(
    network: Network, inputs: jax.Array, key: jax.Array | None = None, dropout: Any = 0.0
) -> jax.Array:
    """Sigmoid layers, with ReLU innermost in the stacked forms. Dropout applies only given a key."""
    innermost = (len(network) - 2) // 2 if len(network) > 2 else None
    signal = inputs
    for depth, layer in enumerate(network[:-1]):
        activation = jax.nn.relu if depth == innermost else jax.nn.sigmoid
        signal = activation(signal @ layer.weights + layer.bias)
        if key is not None:
            signal = signal * (uniform(key, signal.shape, depth + 1) >= dropout) / (1 - dropout)
    return jax.nn.sigmoid(signal @ network[-1].weights + network[-1].bias)


def training_loss(
    network: Network, inputs: jax.Array, weight: jax.Array, key: jax.Array, dropout: Any, corruption: float
) -> jax.Array:
    """Mean squared error over the rows, weighted. Corruption zeroes inputs but not targets."""
    seen = inputs * (uniform(key, inputs.shape) >= corruption) if corruption else inputs
    errors = jnp.mean((reconstruct(network, seen, key, dropout) - inputs) ** 2, axis=1)
    return jnp.sum(errors * weight) / jnp.maximum(jnp.sum(weight), 1)


def adagrad(params: Tree, squares: Tree, gradients: Tree, rate: float) -> tuple[Tree, Tree]:
    """G += g^2; w -= rate * g / (sqrt(G) + 1e-7), with G starting at 0."""
    squares = jax.tree.map(lambda total, gradient: total + gradient**2, squares, gradients)
    params = jax.tree.map(
        lambda value, total, gradient: value - rate * gradient / (jnp.sqrt(total) + 1e-7),
        params,
        squares,
        gradients,
    )
    return params, squares
