"""Zeek's conn_state, worked out for sensors that give flags or packet counts in both directions."""

import numpy as np

from streamids.formats.cells import Numbers
from streamids.formats.network import ACK, FIN, RST, SYN
from streamids.formats.words import Words

STATES = ("S0", "S1", "SF", "REJ", "S2", "S3", "RSTO", "RSTR", "RSTOS0", "RSTRH", "SH", "SHR", "OTH")
_NOT_KNOWN = len(STATES)


def _tcp_state(sent: int, received: int) -> str:
    accepted = received & SYN and received & ACK
    if not sent & SYN:
        if accepted and not sent:
            return "RSTRH" if received & RST else "SHR" if received & FIN else "OTH"
        return "OTH"
    if not accepted:
        return "REJ" if received & RST else "RSTOS0" if sent & RST else "SH" if sent & FIN else "S0"
    if sent & received & FIN:
        return "SF"
    if (sent | received) & RST:
        return "RSTO" if sent & RST else "RSTR"
    return "S2" if sent & FIN else "S3" if received & FIN else "S1"


_BY_FLAGS = np.array([[STATES.index(_tcp_state(sent, got)) for got in range(32)] for sent in range(32)])


def connection_state(protocol: Words, replies: Numbers, sent: Numbers, received: Numbers) -> Words:
    """`replies` counts what the destination sent; `sent` and `received` are each side's TCP flags."""
    known = protocol.among("tcp") & ~np.isnan(sent + received)
    forward, back = (np.where(known, flags, 0).astype(np.int64) & 31 for flags in (sent, received))
    codes = np.where(known, _BY_FLAGS[forward, back], _NOT_KNOWN)
    udp = protocol.among("udp")
    codes[udp & (replies == 0)] = STATES.index("S0")
    codes[udp & (replies > 0)] = STATES.index("SF")
    codes[protocol.among("icmp")] = STATES.index("OTH")
    return Words([*STATES, None], codes)


def either_side(sent: Numbers, received: Numbers) -> Numbers:
    """The union of two sets of flags, known if one of them is."""
    union = np.nan_to_num(sent).astype(np.int64) | np.nan_to_num(received).astype(np.int64)
    return np.where(np.isnan(sent) & np.isnan(received), np.nan, union)
