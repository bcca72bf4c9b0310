"""Address text to numbers: a stable identity, and whether the address is at home."""

import hashlib
import socket
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network
from itertools import repeat
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

_OCTET = "(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]?[0-9])"
_IPV4 = rf"^(?:{_OCTET}\.){{3}}{_OCTET}$"
# Every address is held as IPv6, in two halves; IPv4 lies in ::ffff:0:0/96.
_MAPPED = 0xFFFF << 32
_HALF = 2**64 - 1


class Addresses(NamedTuple):
    high: NDArray[np.uint64]
    low: NDArray[np.uint64]
    known: NDArray[np.bool_]

    def identities(self) -> NDArray[np.uint32]:
        """A hash that is the same on every machine, since snapshots hold it."""
        folded = self.high * np.uint64(0x9E3779B97F4A7C15)
        folded ^= folded >> np.uint64(29)
        folded += self.low
        return (folded ^ (folded >> np.uint64(32)) * np.uint64(0x85EBCA6B)).astype(np.uint32)


class Networks:
    def __init__(self, networks: Iterable[IPv4Network | IPv6Network | str]) -> None:
        self._ranges = []
        for network in map(ip_network, networks):
            base = _MAPPED if network.version == 4 else 0
            first, last = base + int(network[0]), base + int(network[-1])
            self._ranges.append((first >> 64, last >> 64, first & _HALF, last & _HALF))

    def hold(self, addresses: Addresses) -> NDArray[np.bool_]:
        high, low, _ = addresses
        inside = np.zeros(len(low), np.bool_)
        only_ipv4 = not high.any()
        for first_high, last_high, first_low, last_low in self._ranges:
            if not only_ipv4:
                inside |= (high >= first_high) & (high <= last_high) & (low >= first_low) & (low <= last_low)
            elif not first_high:
                inside |= (low >= first_low) & (low <= last_low)
        return inside


PRIVATE = Networks(["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"])
# Multicast and broadcast, which expect no answer.
GROUPS = Networks(["224.0.0.0/4", "255.255.255.255/32", "ff00::/8"])
# These never cross a router, so they are at home whatever the settings say.
ON_LINK = Networks(["0.0.0.0/32", "127.0.0.0/8", "169.254.0.0/16", "::/127", "fe80::/10"])


def parse_addresses(column: pl.Series) -> Addresses:
    high, low = np.zeros((2, len(column)), np.uint64)
    matches = column.str.contains(_IPV4).cast(pl.UInt8).to_numpy()
    dotted, known = matches == 1, ~np.isnan(matches)
    if dotted.all():
        return Addresses(high, _parse_ipv4(column), known)
    low[dotted] = _parse_ipv4(column[np.flatnonzero(dotted)])
    other = known & ~dotted
    halves = np.frombuffer(_pack_all(column[np.flatnonzero(other)].to_list()), ">u8")
    high[other], low[other] = halves[0::2], halves[1::2]
    return Addresses(high, low, known)


def _parse_ipv4(column: pl.Series) -> NDArray[np.uint64]:
    """Read each octet backwards from the dot after it, for all addresses at once."""
    if column.is_empty():
        return np.zeros(0, np.uint64)
    text = np.frombuffer(b"..." + column.str.join(".").cast(pl.Binary).item() + b".", np.uint8)
    is_digit = text != ord(".")
    digit = (text - ord("0")) * is_digit
    ending_here = digit[2:-1] + 10 * digit[1:-2] + 100 * digit[:-3] * is_digit[1:-2]
    octets = ending_here.take(np.flatnonzero(~is_digit[3:]))
    return octets.view(">u4").astype(np.uint64) | np.uint64(_MAPPED)


def _pack_all(texts: list[str]) -> bytes:
    try:
        return b"".join(map(socket.inet_pton, repeat(int(socket.AF_INET6)), texts))
    except (OSError, ValueError):
        return b"".join(map({text: _pack(text) for text in set(texts)}.__getitem__, texts))


def _pack(text: str) -> bytes:
    try:
        return socket.inet_pton(socket.AF_INET6, text.partition("%")[0])
    except (OSError, ValueError):
        # A MAC address or a name still tells hosts apart. No network lies in 100::/8.
        return b"\x01" + hashlib.blake2b(text.encode(), digest_size=15).digest()
