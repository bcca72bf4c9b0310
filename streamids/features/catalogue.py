"""Every numeric feature of a flow: its name, what it means, and its scale."""

import math
from typing import NamedTuple


class Feature(NamedTuple):
    description: str
    unit: float | None = 1.0
    """The feature is log(1 + value / unit), so values well below the unit look alike. A share or
    a flag has no unit, and is left as it is."""


OWN = {
    "duration": Feature("duration in seconds"),
    "src_bytes": Feature("bytes sent"),
    "dst_bytes": Feature("bytes received"),
    "src_packets": Feature("packets sent"),
    "dst_packets": Feature("packets received"),
    "src_packet_size": Feature("bytes per packet sent"),
    "dst_packet_size": Feature("bytes per packet received"),
    "sent_share": Feature("share of the bytes that the source sent", None),
}

CONTEXT = {
    "src_flows": Feature("flows from the source in the last minute or two"),
    "src_peers": Feature("hosts that the source contacted in the last quarter of an hour"),
    "src_failure_rate": Feature("share of the source's recent connections that failed", None),
    "dst_flows": Feature("recent flows to the destination, scaled to the network's load"),
    "dst_peers": Feature("recent sources at the destination, scaled to the network's load"),
    "dst_failure_rate": Feature("share of recent connections to the destination that failed", None),
    "pair_flows": Feature("flows between the two hosts in the last quarter of an hour"),
    "pair_ports": Feature("ports of the destination that the source tried in the last hour or so"),
    "new_pair": Feature("first contact between the two hosts", None),
    "new_port": Feature("first use of this port between the two hosts", None),
    "regularity": Feature("regularity of the calls to this port (1 is clockwork)", None),
    "failed_burst": Feature("failed connections between the two hosts in the last minute or two", 3.0),
    "failed_targets": Feature("hosts and ports that the source probed in the last few hours", 6.0),
    "beacon": Feature("evenly repeated calls to a new outside host that few others use", 4.0),
    "upload": Feature(
        "bytes uploaded to an outside host in the last hour or so, beyond what others send it", 1e7
    ),
}

NUMERIC = OWN | CONTEXT

# Signs of an attack by design: a flow with any of these above the level is not to be learnt as normal.
INDICATORS = ("failed_targets", "beacon", "upload")
INDICATOR_LEVEL = 0.5

_CATEGORICAL = {
    "port_class": "kind of port",
    "state": "connection state",
    "tcp_flags": "TCP flags",
}


def describe(feature: str, value: float | str | None) -> tuple[str, float | str | None]:
    """A feature's plain name, and its value in the units that a person would use."""
    if feature not in NUMERIC:
        return _CATEGORICAL.get(feature, feature), value
    description, unit = NUMERIC[feature]
    if value is None or isinstance(value, str) or math.isnan(value):
        return description, None
    # What a model expects can lie outside what a flow can hold.
    natural = min(max(value, 0.0), 1.0) if unit is None else unit * math.expm1(min(max(value, 0.0), 50.0))
    return description, float(round(natural)) if natural >= 100 else round(natural, 2)
