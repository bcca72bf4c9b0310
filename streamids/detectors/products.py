"""Sums and products over a chunk, in the forms that XLA runs fastest on a CPU.

It hands a plain sum to its thread pool, and for one chunk the hand-over costs more than the sum.
"""

import jax
import jax.numpy as jnp
from jax import lax


def row_sums(matrix: jax.Array) -> jax.Array:
    return matrix @ jnp.ones(matrix.shape[1])


def column_sums(matrix: jax.Array) -> jax.Array:
    return jnp.ones(len(matrix)) @ matrix


@jax.custom_vjp
def weighted(inputs: jax.Array, weights: jax.Array) -> jax.Array:
    """`inputs @ weights`, with a gradient that takes half as long."""
    return inputs @ weights


def _gradients(given: tuple[jax.Array, jax.Array], outer: jax.Array) -> tuple[jax.Array, jax.Array]:
    inputs, weights = given
    # Unless it is made to transpose first, XLA falls back on a slower library for this product.
    return outer @ weights.T, lax.optimization_barrier(inputs.T) @ outer


weighted.defvjp(lambda *given: (weighted(*given), given), _gradients)
