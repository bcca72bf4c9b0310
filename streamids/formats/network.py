"""One spelling for addresses, protocols and TCP flags, whichever sensor wrote them."""

import re
import socket
from functools import lru_cache

FIN, SYN, RST, PSH, ACK, URG, ECE, CWR = (1 << bit for bit in range(8))

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
CANONICAL_IPV4 = rf"^{_OCTET}\.{_OCTET}\.{_OCTET}\.{_OCTET}$"

# IANA's keywords. ICMP for IPv6 is "icmp" too, because Zeek does not tell the two apart.
_PROTOCOLS = {
    0: "hopopt", 1: "icmp", 2: "igmp", 4: "ipv4", 6: "tcp", 8: "egp", 17: "udp", 33: "dccp", 41: "ipv6",
    43: "ipv6-route", 44: "ipv6-frag", 46: "rsvp", 47: "gre", 50: "esp", 51: "ah", 58: "icmp",
    59: "ipv6-nonxt", 60: "ipv6-opts", 88: "eigrp", 89: "ospf", 103: "pim", 112: "vrrp", 115: "l2tp",
    132: "sctp", 136: "udplite",
}  # fmt: skip
_PROTOCOL_SPELLINGS = {
    "icmp6": "icmp", "icmpv6": "icmp", "ipv6-icmp": "icmp", "ospfigp": "ospf", "ipip": "ipv4",
    # Argus names these by what it sees inside UDP.
    "rtp": "udp", "rtcp": "udp", "udt": "udp",
}  # fmt: skip
_PROTOCOL_NAME = re.compile(r"[a-z](?:[a-z0-9 /+._-]{0,30}[a-z0-9+])?|3pc|802\.1q")
_FLAG_LETTERS = {"F": FIN, "S": SYN, "R": RST, "P": PSH, "A": ACK, "U": URG, "E": ECE, "C": CWR}


@lru_cache(maxsize=4096)
def canonical_address(text: str) -> str:
    try:
        if ":" not in text:
            return socket.inet_ntop(socket.AF_INET, socket.inet_pton(socket.AF_INET, text))
        packed = socket.inet_pton(socket.AF_INET6, text.strip("[]").partition("%")[0])
    except (OSError, ValueError):
        raise ValueError("is not an IP address") from None
    if packed.startswith(b"\0" * 10 + b"\xff\xff"):
        return socket.inet_ntop(socket.AF_INET, packed[12:])
    return socket.inet_ntop(socket.AF_INET6, packed)


@lru_cache(maxsize=256)
def protocol_name(text: str) -> str:
    name = text.lower()
    if unnamed := re.fullmatch(r"unknown \((\d+)\)", name):  # Filebeat names only four
        name = unnamed[1]
    if _PROTOCOL_NAME.fullmatch(name) and name not in ("true", "false", "nan", "inf", "infinity"):
        return _PROTOCOL_SPELLINGS.get(name, name)
    digits = name.removesuffix(".0")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 4 and int(digits) < 256):
        raise ValueError("is not a protocol")
    return _PROTOCOLS.get(int(digits), str(int(digits)))


def flags_from_letters(text: str) -> int:
    """Read `...A.R..` or `FSPA`."""
    return sum(bit for letter, bit in _FLAG_LETTERS.items() if letter in text.upper())


def flags_from_hex(text: str) -> int:
    try:
        flags = int(text, 16)
    except ValueError:
        flags = -1
    if not 0 <= flags <= 0xFFFF:
        raise ValueError("is not a set of TCP flags")
    return flags & 0xFF
