"""Host context: what the flows so far say about a flow's client, its server and the two together."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from streamids.features.clock import DAY, HOUR, MINUTE, keep_time, new_clock
from streamids.features.rhythm import Rhythm, follow_rhythm
from streamids.features.table import Table, Visits, decayed_sums
from streamids.features.traits import Keys, Sizes

BURST, RECENT, SLOW, LASTING = MINUTE, 10 * MINUTE, 3 * HOUR, 3 * DAY

# A channel is a client, a server and a port; a habit is a client and a port.
_CHANNELS = Table(10240, 15 * MINUTE, follow_rhythm)
_PAIRS = Table(8192, HOUR, decayed_sums(LASTING, RECENT, RECENT, SLOW, HOUR, SLOW))
_HABITS = Table(4096, HOUR, decayed_sums(LASTING, BURST, RECENT, SLOW, SLOW, SLOW))
_CLIENTS = Table(2048, 6 * HOUR, decayed_sums(LASTING, BURST, RECENT, RECENT, RECENT, SLOW))
_SERVERS = Table(5120, 6 * HOUR, decayed_sums(LASTING, BURST, BURST, RECENT, RECENT, SLOW))


class Context(NamedTuple):
    clock: Any
    channels: Any
    pairs: Any
    habits: Any
    clients: Any
    servers: Any


def new_context() -> Context:
    return Context(
        new_clock(), *(table.empty() for table in (_CHANNELS, _PAIRS, _HABITS, _CLIENTS, _SERVERS))
    )


def advance(
    context: Context, keys: Keys, sizes: Sizes, count: jax.Array
) -> tuple[Context, dict[str, jax.Array]]:
    """Count in the first `count` flows, in order, and give each one's features in natural units."""
    usable, failed = keys.usable > 0, keys.failed.astype(jnp.float32)
    clock, timing = keep_time(context.clock, keys.stamp, usable, count)
    visits = Visits(timing, keys.client_home > 0, usable, count)
    one = jnp.ones_like(failed)
    sent = jnp.where(keys.reply > 0, 0, jnp.nan_to_num(sizes.src_bytes))

    channels, channel = _CHANNELS.visit(
        context.channels, visits, (keys.client, keys.server, keys.port), (jnp.log1p(sent),)
    )
    failed_target = failed * channel.lapsed(SLOW)
    pairs, pair = _PAIRS.visit(
        context.pairs,
        visits,
        (keys.client, keys.server),
        (one, one, channel.lapsed(RECENT), failed_target, sent, one),
    )
    habits, habit = _HABITS.visit(
        context.habits,
        visits,
        (keys.client, keys.port),
        (one, one, channel.lapsed(RECENT), failed_target, channel.lapsed(SLOW), one),
    )
    clients, client = _CLIENTS.visit(
        context.clients, visits, (keys.client,), (one, one, pair.lapsed(RECENT), failed, one, failed_target)
    )
    servers, server = _SERVERS.visit(
        context.servers,
        visits,
        (keys.server,),
        (pair.lapsed(LASTING), one, pair.lapsed(BURST), failed, one, one),
    )

    rhythm = Rhythm(*channel.values)
    _, pair_flows, pair_ports, _, uploaded, _ = pair.values
    _, _, _, failed_peers, peers, _ = habit.values
    _, client_flows, client_peers, client_failures, client_recent, failed_targets = client.values
    audience, server_flows, server_peers, server_failures, server_recent, _ = server.values
    # Near 1 for a server outside that only this client uses, and near 0 once a few others do.
    private = (1 - keys.server_home) / (1 + (jnp.maximum(audience - 1, 0) / 2) ** 2)
    features = {
        "src_flows": client_flows,
        "src_peers": client_peers,
        "src_failure_rate": client_failures / (client_recent + 1),
        "dst_flows": server_flows,
        "dst_peers": server_peers,
        "dst_failure_rate": server_failures / (server_recent + 1),
        "pair_flows": pair_flows,
        "pair_ports": pair_ports,
        "new_pair": pair.new,
        "new_port": habit.new,
        "regularity": rhythm.regularity,
        "failed_targets": failed * failed_targets,
        "beacon": rhythm.beats * private * (1 - failed) * (1 - keys.continued),
        "upload": uploaded * private,
    }
    known = {name: jnp.where(usable, values, jnp.nan) for name, values in features.items()}
    return Context(clock, channels, pairs, habits, clients, servers), known
