"""ICMP has no ports. As in Zeek, its type stands in the source port, and its code in the destination port."""

import numpy as np

from streamids.formats.cells import Numbers, first_known
from streamids.formats.words import Words


def ports(
    protocol: Words, source: Numbers, destination: Numbers, kind: Numbers, code: Numbers
) -> dict[str, Numbers]:
    """The columns `src_port` and `dst_port`. `kind` and `code` count only in rows of ICMP."""
    icmp = protocol.among("icmp")
    if not icmp.any():
        return {"src_port": source, "dst_port": destination}
    known = (kind < 256) & (code < 256)
    return {
        "src_port": np.where(icmp, np.where(known, kind, np.nan), source),
        "dst_port": np.where(icmp, np.where(known, code, np.nan), destination),
    }


def netflow_ports(
    protocol: Words, source: Numbers, destination: Numbers, kind: Numbers, code: Numbers
) -> dict[str, Numbers]:
    """An exporter without fields for type and code packs them into a port, or gives a port to each."""
    if protocol.among("icmp").any():
        packed = np.where((source > 255) & (destination == 0), source, destination)
        apart = (source > 0) & (source < 256) & (destination < 256)
        stated = kind + np.nan_to_num(code) > 0
        kind = np.where(stated, kind, first_known(np.where(apart, source, packed // 256), kind))
        code = np.where(stated, code, first_known(packed % 256, code))
    return ports(protocol, source, destination, kind, code)
