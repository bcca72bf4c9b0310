"""A loop over flows that XLA compiles to one native function."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

Carry = TypeVar("Carry")


def in_sequence(count: jax.Array, step: Callable[[jax.Array, Carry], Carry], carry: Carry) -> Carry:
    """`lax.fori_loop` from 0 to `count`.

    XLA's CPU runtime dispatches each operation of a loop's body on its own, which for scalar work
    costs ten times the work. It compiles the loop whole if the call around it carries the
    attributes that its own pass for tiny loops sets. They do not change the result.
    """
    loop = jax.jit(lambda start: lax.fori_loop(0, count, step, start))
    return set_xla_metadata(loop(carry), xla_cpu_small_call="true", inlineable="false")


def row_at(array: jax.Array, index: jax.Array) -> jax.Array:
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def with_row(array: jax.Array, index: jax.Array, row: jax.Array) -> jax.Array:
    return lax.dynamic_update_index_in_dim(array, row, index, 0, allow_negative_indices=False)


def first_least(values: jax.Array) -> jax.Array:
    """`argmin` of a few values, unrolled, since a reduction inside the loop is slow."""
    place, least = jnp.int32(0), values[0]
    for other in range(1, len(values)):
        place, least = jnp.where(values[other] < least, other, place), jnp.minimum(values[other], least)
    return place
