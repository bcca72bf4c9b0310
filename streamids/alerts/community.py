"""The hash by which Zeek, Suricata and Elastic name a flow: version 1 of Corelight's Community ID.

The reference library takes 50 times as long, most of it for a log line, so only its tables are used.
"""

import hashlib
import socket
import struct
from base64 import b64encode
from typing import Any

from communityid import PROTO_ICMP, PROTO_ICMP6, icmp, icmp6
from communityid.algo import PORT_PROTOS

from streamids.formats.network import protocol_name

# ICMP has two numbers, and the lower must win.
_PROTOCOL_NUMBERS = {protocol_name(str(number)): number for number in reversed(range(256))}
_ICMP = {PROTO_ICMP: icmp, PROTO_ICMP6: icmp6}
_SEED = bytes(2)


def community_id(flow: dict[str, Any]) -> str | None:
    """The flow's Community ID with seed 0, or None if the sensor gave too little to compute it."""
    number = _PROTOCOL_NUMBERS.get(flow["protocol"])
    if number == PROTO_ICMP and ":" in (flow["src_ip"] or ""):
        number = PROTO_ICMP6  # Zeek calls both "icmp".
    ports, is_one_way = [flow["src_port"], flow["dst_port"]], False
    if number in _ICMP and None not in ports:
        *ports, is_one_way = _ICMP[number].get_port_equivalents(*ports)
    try:
        ends = [
            (_packed(address), struct.pack("!H", port) if number in PORT_PROTOS else b"")
            for address, port in zip((flow["src_ip"], flow["dst_ip"]), ports, strict=True)
        ]
        protocol = struct.pack("Bx", number)
    except (OSError, TypeError, ValueError, struct.error):
        return None
    (first, first_port), (second, second_port) = ends if is_one_way else sorted(ends)
    digest = hashlib.sha1(_SEED + first + second + protocol + first_port + second_port, usedforsecurity=False)
    return f"1:{b64encode(digest.digest()).decode()}"


def _packed(address: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
