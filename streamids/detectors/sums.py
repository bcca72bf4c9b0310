"""Sums over a chunk, written as products.

XLA hands a plain sum to its thread pool, and for one chunk the hand-over costs more than the sum.
"""

import jax
import jax.numpy as jnp


def row_sums(matrix: jax.Array) -> jax.Array:
    return matrix @ jnp.ones(matrix.shape[1])


def column_sums(matrix: jax.Array) -> jax.Array:
    return jnp.ones(len(matrix)) @ matrix
