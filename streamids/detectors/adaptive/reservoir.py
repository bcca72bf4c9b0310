"""The records that training replays: a random sample of what was taken as normal.

Vitter, "Random Sampling with a Reservoir", 1985. Here a slot's chance of being replaced stops
falling at its horizon, so that the sample follows change.
"""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from streamids.detectors.adaptive import tuning
from streamids.detectors.contract import CHUNK
from streamids.detectors.noise import scramble, uniform
from streamids.features.space import FeatureSpace, Rows


class Reservoir(NamedTuple):
    numeric: Any
    codes: Any
    offered: Any
    clients: Any
    """A hash table of the clients that have had normal traffic."""

    @classmethod
    def empty(cls, space: FeatureSpace) -> Self:
        blank = Rows.blank(space, tuning.RESERVOIR)
        return cls(blank.numeric, blank.codes, np.float32(0), np.zeros(tuning.RESERVOIR, np.int32))

    @property
    def young(self) -> Any:
        return self.offered < tuning.YOUTH

    def add(self, rows: Any, normal: jax.Array, mild: jax.Array, key: jax.Array) -> Self:
        """Sample the normal rows. A mild anomaly of a known client overwrites that client's one slot.

        A change that many clients share thus fills many slots and is learnt, and no host can make
        its own traffic normal by repeating it. A young model gives each pair of hosts a slot, since
        its network may have slept through the warm-up.
        """
        size, half = tuning.RESERVOIR, tuning.RESERVOIR // 2
        place, chance = uniform(key, (2, CHUNK), 2)
        number, drawn = self.offered + jnp.cumsum(normal) - 1, (place * size).astype(jnp.int32)
        horizon = jnp.where(drawn < half, tuning.HORIZON, tuning.LONG_HORIZON)
        sampled = normal & (chance * jnp.minimum(number, horizon) < size)
        slot = jnp.where(number < size, number.astype(jnp.int32), drawn)

        client, server = rows.hosts.T
        known = (client != 0) & (self.clients[client % size] == client)
        own_slot = (scramble(scramble(client) + (self.young * server).astype(jnp.uint32)) % half).astype(int)
        slot = jnp.where(sampled, slot, jnp.where(mild & known, own_slot, size))
        numeric, codes = overwritten((self.numeric, self.codes), slot, (rows.numeric, rows.codes))
        clients = overwritten(self.clients, jnp.where(normal, client % size, size), client)
        return type(self)(numeric, codes, self.offered + normal.sum(), clients)

    def batch(self, rows: Any, normal: jax.Array, key: jax.Array) -> Any:
        """Some of the chunk's normal rows among replayed ones."""
        replayed, picked, chance = uniform(key, (3, tuning.BATCH), 3)
        replayed = (replayed * self.offered.clip(max=tuning.RESERVOIR)).astype(jnp.int32)
        picked = (picked * CHUNK).astype(jnp.int32)
        fresh = (normal[picked] & (chance < tuning.FRESH_SHARE))[:, None]
        return rows._replace(
            numeric=jnp.where(fresh, rows.numeric[picked], self.numeric[replayed]),
            codes=jnp.where(fresh, rows.codes[picked], self.codes[replayed]),
        )


def overwritten(table: Any, slot: jax.Array, rows: Any) -> Any:
    """Write rows into the slots of a table's arrays. A slot past the end drops its row."""
    # Of the rows that drew one slot, the same one must win in every array.
    beaten = jnp.triu(slot[:, None] == slot, 1).any(axis=1)
    slot = jnp.where(beaten, np.iinfo(jnp.int32).max, slot)
    return jax.tree.map(lambda kept, new: kept.at[slot].set(new, mode="drop"), table, rows)
