"""Address text to numbers: a stable identity, and whether the address is at home."""

import hashlib
import re
import socket
from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats.words import Words

_ZERO_PADDED = re.compile(r"([0-9]{1,3})\.([0-9]{1,3})\.([0-9]{1,3})\.([0-9]{1,3})")
# Every address is held as IPv6, in two halves; IPv4 lies in ::ffff:0:0/96.
_MAPPED = 0xFFFF << 32
_MAPPED_BYTES = _MAPPED.to_bytes(16)[:12]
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
    texts, places = Words.of(column)
    return Addresses._make(part.take(places) for part in addresses_of(texts))


def addresses_of(texts: Sequence[str | None]) -> Addresses:
    high, low = np.frombuffer(b"".join(map(_pack, texts)), ">u8").reshape(-1, 2).T.astype(np.uint64, "C")
    return Addresses(high, low, np.array([text is not None for text in texts], np.bool_))


def _pack(text: str | None) -> bytes:
    if text is None:
        return bytes(16)
    try:
        if ":" in text:
            return socket.inet_pton(socket.AF_INET6, text.partition("%")[0])
        return _MAPPED_BYTES + socket.inet_pton(socket.AF_INET, text)
    except (OSError, ValueError):
        if (octets := _ZERO_PADDED.fullmatch(text)) and max(map(int, octets.groups())) < 256:
            return _MAPPED_BYTES + bytes(map(int, octets.groups()))
        # A MAC address or a name still tells hosts apart. No network lies in 100::/8.
        return b"\x01" + hashlib.blake2b(text.encode(), digest_size=15).digest()
