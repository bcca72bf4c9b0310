"""Which recent records may be learnt as normal: ordinary change, and no attack.

Change comes gradually, or is shared by many of the network's regular clients. An attack starts
abruptly, and comes from a few hosts or from strangers.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from streamids.detectors.adaptive.sample import Recent
from streamids.features.catalogue import INDICATOR_LEVEL, INDICATORS
from streamids.features.space import FeatureSpace
from streamids.formats.records import BENIGN, FLOW, UNKNOWN

# An anomaly is mild up to the first surprise. Beyond the second, only a label gets it learnt.
MILD, GROSS = 1.5, 3.0
MANY_CLIENTS, MANY_SERVERS = 5, 20
# A rise in the mean error by this factor, from one review to the next, is abrupt.
ABRUPT = 1.3
# An abrupt change is accepted at this rate per record, while under FEW of them look like an attack
# and under MANY_STRANGERS match no landmark.
PATIENCE = 1e-5
FEW, MANY_STRANGERS = 0.02, 0.3


class Decision(NamedTuple):
    admitted: NDArray[np.bool_]
    level: float
    """The mean error of the records that are at most mild anomalies, as a multiple of the usual one."""
    accepted_level: float
    held: bool
    """Learning waits, because traffic has changed abruptly."""


def has_telltale(space: FeatureSpace, numeric: jax.Array) -> jax.Array:
    """A slow scan, a beacon or an upload builds up by degrees, and would be followed as change."""
    names = INDICATORS if space.layout == FLOW.name else ()
    places = np.array([space.numeric.index(name) for name in names], int)
    return jnp.any(numeric[:, places] > INDICATOR_LEVEL, axis=1)


def decide(
    recent: Recent,
    regulars: NDArray[np.int32],
    accepted_level: float,
    records: int,
    *,
    young: bool,
    strangers: float = 0,
) -> Decision:
    """`regulars` are clients with normal traffic. A young model knows too little to call a change abrupt."""
    clients, servers = recent.hosts.T
    unlabelled = recent.label == UNKNOWN
    odd, mild = unlabelled & (recent.surprise >= 1), recent.surprise < MILD
    learnable = unlabelled & ~recent.telltale
    regular = odd & learnable & (clients != 0)
    regular[regular] = np.isin(clients[regular], regulars)
    same_kind = _shared(regular & mild, clients, recent.codes)
    same_service = _shared(regular & (recent.surprise < GROSS), clients, np.c_[recent.codes, servers])
    # A table has no hosts to go by, so its mild anomalies get the benefit of the doubt.
    untraced = odd & mild & (clients == 0)
    suspicious = odd & ~same_kind & ~same_service
    calm = bool(np.mean(suspicious & ~untraced) < FEW)

    admitted = learnable & (~odd | (untraced & (young or calm)))
    if young:
        admitted |= _scattered(odd & learnable, servers)
    # One record per client, so that no host can make its own traffic normal by repeating it.
    shared = np.flatnonzero(same_kind | same_service)
    admitted[shared[np.unique(clients[shared], return_index=True)[1]]] = True

    judged = (learnable & mild) | (recent.label == BENIGN)
    level = float(recent.level[judged].mean()) if judged.any() else accepted_level
    held = not young and level >= ABRUPT * accepted_level
    if not held:
        accepted_level = 1 if young else max(1, (accepted_level + level) / 2)
    elif suspicious.mean() < FEW and strangers < MANY_STRANGERS:
        accepted_level *= 1 + PATIENCE * records
    return Decision((recent.label == BENIGN) | (admitted & (not held)), level, accepted_level, held)


def _scattered(rows: NDArray[np.bool_], servers: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Those of the rows that go to many servers, a few to each: a network that slept through its warm-up."""
    _, server, flows = np.unique(servers[rows], return_inverse=True, return_counts=True)
    minor = flows <= 0.1 * rows.sum()
    scattered = np.zeros_like(rows)
    scattered[rows] = minor[server] & (minor.sum() >= MANY_SERVERS)
    return scattered


def _shared(rows: NDArray[np.bool_], clients: NDArray[np.int32], kinds: NDArray[Any]) -> NDArray[np.bool_]:
    """Those of the rows whose kind many different clients have among them."""
    shared = np.zeros_like(rows)
    if len(set(clients[rows].tolist())) >= MANY_CLIENTS:
        kind = np.unique(kinds[rows], axis=0, return_inverse=True)[1]
        users = np.bincount(np.unique(np.c_[kind, clients[rows]], axis=0)[:, 0])
        shared[rows] = users[kind] >= MANY_CLIENTS
    return shared
