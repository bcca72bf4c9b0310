"""The classes that a flow's protocol, port, service, state and flags fall into."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats.words import Words

Codes = NDArray[np.uint8]


class Classes:
    """Named classes of a text column. The first is for null, the second for any unlisted text."""

    def __init__(self, missing: str, other: str, members: Mapping[str, str]) -> None:
        self.names = tuple(dict.fromkeys([missing, other, *members]))
        self._codes: dict[str | None, int] = {
            text: self.names.index(name) for name, listed in members.items() for text in listed.split()
        }
        self._codes[None], self._other = self.names.index(missing), self.names.index(other)

    def codes(self, column: pl.Series) -> Codes:
        texts, places = Words.of(column)
        return np.array([self._codes.get(text, self._other) for text in texts], np.uint8).take(places)


PROTOCOLS = Classes("other", "other", {"tcp": "tcp", "udp": "udp", "icmp": "icmp icmp6 icmpv6 ipv6-icmp"})
TCP, UDP, ICMP = map(PROTOCOLS.names.index, ("tcp", "udp", "icmp"))

SERVICES = Classes(
    "unknown",
    "other",
    {
        "unknown": "failed",
        "dns": "dns",
        "http": "http http2",
        "tls": "ssl tls quic quic,ssl ssl,quic",
        "housekeeping": "ntp dhcp snmp syslog mdns",
    },
)

STATES = Classes(
    "unknown",
    "partial",
    {
        "unanswered": "S0 SH RSTOS0",
        "refused": "REJ",
        "complete": "SF",
        "open": "S1 S2 S3",
        "reset": "RSTO RSTR",
    },
)
UNANSWERED, REFUSED = map(STATES.names.index, ("unanswered", "refused"))

DIRECTIONS = ("external", "inbound", "outbound", "internal", None)

_PORTS: dict[str, Sequence[int]] = {
    "none": (),
    "other system": range(1024),
    "registered": range(1024, 32768),
    "dynamic": range(32768, 65536),
    "http": (80, 8000, 8080),
    "https": (443, 8443),
    "dns": (53, 853),
    "housekeeping": (67, 68, 123, 137, 138, 161, 162, 514, 546, 547, 1900, 3702, 5353, 5355),
    "mail": (25, 110, 143, 465, 587, 993, 995),
    "remote access": (22, 23, 2323, 3389, 5900, 5985, 5986),
    "files and directory": (20, 21, 69, 88, 111, 135, 139, 389, 445, 636, 2049),
    "database": (1433, 1521, 3306, 5432, 6379, 9200, 11211, 27017),
}
PORT_CLASSES = tuple(_PORTS)
DNS, HOUSEKEEPING = map(PORT_CLASSES.index, ("dns", "housekeeping"))
# The last entry is for a port that is not known.
_PORT_CODES = np.zeros(65537, np.uint8)
for _code, _ports in enumerate(_PORTS.values()):
    _PORT_CODES[list(_ports)] = _code

FIN, SYN, RST, ACK = 1, 2, 4, 16
FLAG_CLASSES = ("none", "no ACK", "no SYN", "reset", "established")


def port_codes(ports: NDArray[np.int32]) -> Codes:
    """Ports run from 0 to 65535; -1 is not known."""
    return _PORT_CODES.take(ports)


def _flag_class(flags: int) -> str:
    if not flags:
        return "none"
    if not flags & ACK:
        return "no ACK"
    if not flags & SYN:
        return "no SYN"
    return "reset" if flags & RST else "established"


_FLAG_CODES = np.array([FLAG_CLASSES.index(_flag_class(flags)) for flags in range(64)], np.uint8)


def flag_codes(flags: NDArray[np.int32]) -> Codes:
    return _FLAG_CODES.take(flags & 63)
