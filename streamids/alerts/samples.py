"""The few flows that stand for an alert, with their explanations."""

import zlib
from typing import Any

import communityid
import numpy as np

from streamids.alerts.aggregation import Cells, rank_within
from streamids.alerts.cells import Anomalies, mix
from streamids.alerts.flows import MAX_TEXT
from streamids.alerts.scored import Scored
from streamids.alerts.tally import HASH_RANGE, SAMPLES

DRIVERS = 4
# Beyond one for each cell.
_EXTRA_PER_BATCH = 48
_SHOWN = ("sensor_id", "time", "src_ip", "src_port", "dst_ip", "dst_port", "protocol", "service", "state")
_MEASURES = ("duration", "src_bytes", "dst_bytes", "src_packets", "dst_packets", "score", "threshold")
_PROTOCOL_NUMBERS = {
    "icmp": 1,
    "igmp": 2,
    "tcp": 6,
    "udp": 17,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "icmp6": 58,
    "icmpv6": 58,
    "ipv6-icmp": 58,
    "ospf": 89,
    "pim": 103,
    "vrrp": 112,
    "sctp": 132,
}


def sample_cells(scored: Scored, anomalies: Anomalies, cell: Cells) -> list[list[dict[str, Any]]]:
    """For each cell its top score, then flows drawn by lot."""
    flows = anomalies.flows
    stream = zlib.crc32(f"{scored.topic}:{scored.partition}".encode())
    lots = (mix(stream, flows["offset"].to_numpy()) % HASH_RANGE).astype(np.int64)
    scores = flows["score"].to_numpy()
    top_score = np.zeros(int(cell.max()) + 1, scores.dtype)
    np.maximum.at(top_score, cell, scores)
    tied = np.flatnonzero(scores == top_score[cell])
    draw = lots + 1
    draw[tied[np.unique(cell[tied], return_index=True)[1]]] = 0
    order = np.argsort(cell * 2 * HASH_RANGE + draw)
    rank = rank_within(cell[order])
    wanted = np.flatnonzero(rank < SAMPLES)
    chosen = order[wanted[np.argsort(rank[wanted], kind="stable")][: len(top_score) + _EXTRA_PER_BATCH]]

    samples: list[list[dict[str, Any]]] = [[] for _ in top_score]
    explained = scored.evidence(anomalies.rows[chosen].tolist())
    shown = flows.select(_SHOWN + _MEASURES)[chosen].to_dicts()
    for row, flow, evidence in zip(chosen, shown, explained, strict=True):
        features = _clipped(evidence["example"]["features"])
        samples[cell[row]].append(
            {
                "id": evidence["id"],
                **_clipped(flow),
                "drivers": [_clipped(driver) for driver in evidence["drivers"][:DRIVERS]],
                "example": {**evidence["example"], "features": features},
                "lot": int(lots[row]),
            }
        )
    return samples


def community_id(flow: dict[str, Any]) -> str | None:
    """The flow's Community ID with seed 0, or None if the sensor gave too little to compute it."""
    number = _PROTOCOL_NUMBERS.get(flow["protocol"])
    if number == communityid.PROTO_ICMP and ":" in (flow["src_ip"] or ""):
        number = communityid.PROTO_ICMP6  # Zeek calls both "icmp".
    ported = number in communityid.algo.PORT_PROTOS
    ports = (flow["src_port"], flow["dst_port"]) if ported else (None, None)
    try:
        endpoints = communityid.FlowTuple(number, flow["src_ip"], flow["dst_ip"], *ports)
    except (communityid.error.FlowTupleError, ValueError):
        return None
    return communityid.CommunityID().calc(endpoints)


def _clipped(fields: Any) -> dict[str, Any]:
    """Text comes from the sensor, and its length must not decide the size of a message."""
    return {name: value[:MAX_TEXT] if type(value) is str else value for name, value in fields.items()}
