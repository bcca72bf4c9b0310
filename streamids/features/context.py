"""Host context: features of a flow's client, its server and the pair, from the flows so far."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from streamids.features.clock import CLOCKS, Clocks, Timing, new_clocks
from streamids.features.outcomes import Sizes
from streamids.features.rhythm import SAME_CALL, Rhythm, follow_rhythm
from streamids.features.sequence import in_sequence, row_at, with_row
from streamids.features.table import NEGLIGIBLE, Sums, Table, Visits
from streamids.features.ticks import DAY, HOUR, MINUTE, TICKS_PER_SECOND, Stamp
from streamids.features.timekeeping import keep_time
from streamids.features.traits import Keys

# Half-lives.
BURST, RECENT, SLOW, LASTING = MINUTE, 10 * MINUTE, 3 * HOUR, 3 * DAY

# Uploaded bytes that count as much as one flow towards keeping a pair in its table.
_UPLOAD_WORTH_A_FLOW = 1e5
_FULL_WEIGHT_BURST = 10
_FLOWS_PER_LOAD = 100

# A channel is a client, a server and a port. A table's first sum, `use`, decides which rows stay.
_CHANNELS = Table(buckets=10240, retention=4 * MINUTE)
_PAIRS = Table(buckets=8192, retention=4 * MINUTE)
_CLIENTS = Table(buckets=4096, retention=6 * HOUR)
_SERVERS = Table(buckets=4096, retention=3 * HOUR)


class Context(NamedTuple):
    clocks: Any
    repeats: Any
    outliers: Any
    """These three are the parts of `Clocks`."""
    activity: Any
    """Recent flows on each clock."""
    channels: Any
    pairs: Any
    clients: Any
    servers: Any


def new_context() -> Context:
    tables = (table.empty() for table in (_CHANNELS, _PAIRS, _CLIENTS, _SERVERS))
    return Context(*new_clocks(), np.zeros(CLOCKS, np.float32), *tables)


def advance(
    context: Context, keys: Keys, sizes: Sizes, count: jax.Array
) -> tuple[Context, dict[str, jax.Array], Timing]:
    """Count in the first `count` flows, in order, and give each one's features in natural units."""
    usable, failed = keys.usable > 0, keys.failed.astype(jnp.float32)
    stamps = Stamp(keys.end, keys.start, keys.minute, keys.server, 1 - keys.failed_or_empty, keys.usable)
    clocks = Clocks(context.clocks, context.repeats, context.outliers)
    advanced, timing = keep_time(clocks, stamps, count)
    visits = Visits(timing, keys.client_home > 0, usable, count)
    one = jnp.ones_like(failed)
    sent = jnp.where(keys.reply > 0, 0, jnp.nan_to_num(sizes.src_bytes))
    surplus = jnp.maximum(sent - jnp.nan_to_num(sizes.dst_bytes), 0)

    channels, channel = _CHANNELS.visit(
        context.channels,
        visits,
        (keys.client, keys.server, keys.port),
        follow_rhythm,
        (jnp.log(1 + sent), timing.age_seconds),
    )
    rhythm = Rhythm(*channel.values)
    # Retries of one port are a broken service, so only a port not tried lately counts as a probe.
    probe = keys.failed_or_empty * channel.faded(SLOW)
    counted_failure = failed * (1 - keys.infrastructure)

    pair_sums: Sums = {
        "use": (one + surplus / _UPLOAD_WORTH_A_FLOW, LASTING),
        "flows": (one, RECENT),
        "ports": (channel.faded(HOUR), HOUR),
        "failures": (counted_failure, BURST),
        "upload": (surplus, HOUR),
        "all_uploads": (surplus, LASTING),
    }
    pairs, pair_seen, pair = _PAIRS.add(context.pairs, visits, (keys.client, keys.server), pair_sums)
    client_sums: Sums = {
        "use": (one, LASTING),
        "burst": (one, BURST),
        "flows": (one, RECENT),
        "failures": (failed, RECENT),
        "peers": (pair_seen.faded(RECENT), RECENT),
        "probes": (probe, SLOW),
    }
    clients, _, client = _CLIENTS.add(context.clients, visits, (keys.client,), client_sums)
    server_sums: Sums = {
        "use": (one, LASTING),
        "burst": (one, BURST),
        "flows": (one, RECENT),
        "failures": (failed, RECENT),
        "peers": (pair_seen.faded(BURST), BURST),
        "all_uploads": (surplus, LASTING),
    }
    servers, _, server = _SERVERS.add(context.servers, visits, (keys.server,), server_sums)

    # A server's rate varies with the time of day and with the partition's share of the traffic, and
    # so does the load, by which it is divided. Each server's part is capped, or a flood would cancel itself.
    weight = (usable & timing.believed) * jnp.minimum(1, _FULL_WEIGHT_BURST / server["burst"].clip(1))
    activity, recent = _recent_flows(context.activity, weight, clocks.now, timing, count)
    load = 1 + recent / _FLOWS_PER_LOAD

    outside = 1 - keys.server_home
    # The Internet scans all day. Counting that would make a scan from inside look ordinary.
    not_inbound = jnp.maximum(keys.client_home, outside)
    # 1 for a server that only this client uses, and near 0 once a handful of others use it as much.
    exclusive = 1 / (1 + (jnp.maximum(server["use"] / rhythm.calls - 1, 0) / 3) ** 3)
    by_others = jnp.maximum(server["all_uploads"] - pair["all_uploads"], 0)
    features = {
        "src_flows": client["burst"],
        "src_peers": client["peers"],
        "src_failure_rate": client["failures"] / (client["flows"] + 1),
        "dst_flows": jnp.maximum(server["burst"] - 1, 0) / load,
        "dst_peers": jnp.maximum(server["peers"] - 1, 0) / load,
        "dst_failure_rate": server["failures"] / (server["flows"] + 1),
        "pair_flows": pair["flows"],
        "pair_ports": pair["ports"],
        "new_pair": pair_seen.new,
        "new_port": channel.new,
        "regularity": rhythm.regularity,
        # These are set only on the flows that take part, so the host's others stay ordinary.
        "failed_burst": jnp.maximum(pair["failures"] - 1, 0) * counted_failure * not_inbound,
        "failed_targets": client["probes"] * probe * not_inbound,
        "beacon": rhythm.new_regular_calls * exclusive * outside * keys.call * (channel.gap >= SAME_CALL),
        "upload": jnp.maximum(pair["upload"] - by_others, 0) * outside * (surplus > 0.5 * sent),
    }
    known = {name: jnp.where(usable, values, jnp.nan) for name, values in features.items()}
    return Context(*advanced, activity, channels, pairs, clients, servers), known, timing


def _recent_flows(
    totals: jax.Array, weights: jax.Array, began: jax.Array, timing: Timing, count: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """A decayed sum of the weights on each clock, and for each flow their total over the clocks."""

    def fade(ticks: jax.Array) -> jax.Array:
        return jnp.exp2(jnp.maximum(-ticks / (RECENT * TICKS_PER_SECOND), -30))

    fades = fade(jnp.diff(timing.now, axis=0, prepend=began[None]))
    terms = weights[:, None] * (timing.clock[:, None] == jnp.arange(CLOCKS))

    def step(index: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        totals = carry[0] * row_at(fades, index) + row_at(terms, index)
        totals = jnp.where(totals < NEGLIGIBLE, 0, totals)
        return totals, with_row(carry[1], index, totals)

    totals, each = in_sequence(count, step, (totals, jnp.zeros_like(terms)))
    return totals, (each * fade(timing.idle)).sum(axis=1)
