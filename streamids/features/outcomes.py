"""How a flow turned out, as far as its sensor lets one tell."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamids.features.categories import ACK, ICMP, REFUSED, SYN, TCP, UNANSWERED, Codes

Mask = NDArray[np.bool_]


class Sizes(NamedTuple):
    """Floats, with NaN for what is not known."""

    duration: Any
    src_bytes: Any
    dst_bytes: Any
    src_packets: Any
    dst_packets: Any


class Exchange(NamedTuple):
    protocol: Codes
    state: Codes
    flags: NDArray[np.int32]
    """0 if they are not known."""
    src_port: NDArray[np.int32]
    dst_port: NDArray[np.int32]
    """-1 if it is not known."""
    size: Sizes

    @property
    def never_acknowledged(self) -> Mask:
        return (self.flags & (SYN | ACK)) == SYN

    @property
    def already_open(self) -> Mask:
        return (self.flags != 0) & (self.flags & SYN == 0)

    @property
    def is_reply(self) -> Mask:
        """A one-way record whose source port is in a lower range: system, registered, ephemeral."""
        source, destination = self.src_port, self.dst_port
        lower = ((source < 1024) & (destination >= 1024)) | ((source < 32768) & (destination >= 32768))
        one_way = np.isnan(self.size.dst_packets) & np.isnan(self.size.dst_bytes)
        return one_way & lower & (source > 0) & (self.protocol != ICMP) & ~self.never_acknowledged

    @property
    def failed(self) -> Mask:
        nothing_back = self.size.dst_packets == 0
        silence = np.where(self.state == 0, self.never_acknowledged | nothing_back, self.state == UNANSWERED)
        # Zeek gives ICMP no state, and puts its type in the source port. Only a ping expects an answer.
        ping = (self.src_port == 8) | (self.src_port == 128)
        silence = np.where(self.protocol == ICMP, ping & nothing_back, silence)
        # A sender that acknowledges was answered, even if the sensor missed that direction.
        return (silence & (self.flags & ACK == 0)) | (self.state == REFUSED)

    @property
    def sent_nothing(self) -> Mask:
        """A TCP connection that closed without payload, as when a scan finds an open port."""
        _, sent, _, packets, answers = self.size
        headers_only = (sent >= 40 * packets) & (sent <= 60 * packets)
        brief = (packets >= 2) & (packets <= 5) & (answers <= 4)
        return (self.protocol == TCP) & headers_only & brief & ~self.already_open
