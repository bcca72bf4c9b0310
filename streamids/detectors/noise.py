"""Random numbers for masks and sampling inside compiled code."""

import math

import jax
import jax.numpy as jnp
import numpy as np


def seed_key(seed: int) -> np.uint32:
    return np.random.default_rng(seed).integers(2**32, dtype=np.uint32)


def next_key(key: jax.Array) -> jax.Array:
    return key + np.uint32(0x9E3779B9)


def uniform(key: jax.Array, shape: tuple[int, ...], stream: int = 0) -> jax.Array:
    """Values in [0, 1). Draws from one key are independent if their `stream` differs.

    A hashed counter fuses into the operation that uses it. On a CPU, `jax.random` costs more
    than the training step that the mask is for.
    """
    counter = jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)
    bits = scramble(counter + scramble(scramble(key) + np.uint32(stream)))
    return (bits >> 8).astype(jnp.float32) / 2**24


def scramble(bits: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser."""
    bits = bits.astype(jnp.uint32)
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
