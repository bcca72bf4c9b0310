"""The hash by which Zeek, Suricata and Elastic name a flow."""

from typing import Any

import communityid

from streamids.formats.network import protocol_name

# ICMP has two numbers, and the lower must win.
_PROTOCOL_NUMBERS = {protocol_name(str(number)): number for number in reversed(range(256))}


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
