"""Nearest-neighbour search of a chunk among stored rows."""

from typing import Any

import jax
import jax.numpy as jnp

# Distances are squared, in standard deviations. A category that differs adds this much.
OTHER_CATEGORY = 2.0
OUT_OF_REACH = 1e6


def category_distance(codes: Any, others: Any) -> Any:
    """[rows, others], for NumPy or JAX arrays."""
    return OTHER_CATEGORY * sum(codes[:, place, None] != others[:, place] for place in range(codes.shape[1]))


def nearest(distances: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each row's least distance, to four digits, and its column. Of equals, the first.

    The column rides in the float's last bits, since XLA vectorises a minimum and not an argmin.
    """
    columns = distances.shape[1]
    spare = (1 << (columns - 1).bit_length()) - 1
    # The floor keeps those bits from making a subnormal number, which a CPU may read as zero.
    bits = jnp.maximum(distances, 1e-6).view(jnp.int32) & ~spare | jnp.arange(columns)
    least = bits.view(jnp.float32).min(axis=1)
    return least, least.view(jnp.int32) & spare
