"""goflow2's Protobuf messages, of versions 1 and 2, to the fields that its JSON has."""

import socket
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.formats.cells import Field
from streamids.formats.codecs.protobuf_wire import BYTES, VARINT, Positions, Wanted, Wire
from streamids.formats.words import FEW_ROWS, Mask, Words

# Field numbers in goflow2's flow.proto.
_NUMBERS = {
    "sampling_rate": 3, "bytes": 9, "packets": 10, "proto": 20, "src_port": 21, "dst_port": 22,
    "tcp_flags": 26, "etype": 30, "icmp_type": 31, "icmp_code": 32,
    "time_received_ns": 110, "time_flow_start_ns": 111, "time_flow_end_ns": 112,
    # Version 1
    "time_received": 2, "time_flow_start": 38, "time_flow_end": 5, "time_flow_start_ms": 63,
    "time_flow_end_ms": 64,
}  # fmt: skip
_ADDRESSES = {"src_addr": 6, "dst_addr": 7}
_WANTED = Wanted([*((n, VARINT) for n in _NUMBERS.values()), *((n, BYTES) for n in _ADDRESSES.values())])
_ALWAYS = ("bytes", "packets", "proto", "etype", "src_port", "dst_port")
# The JSON has IANA's keyword for each protocol. These are in order from 0; a number has no keyword.
_PROTOCOLS = """hopopt icmp igmp ggp ipv4 st tcp cbt egp igp bbn-rcc-mon nvp-ii pup argus emcon xnet chaos udp
mux dcn-meas hmp prm xns-idp trunk-1 trunk-2 leaf-1 leaf-2 rdp irtp iso-tp4 netblt mfe-nsp merit-inp dccp 3pc
idpr xtp ddp idpr-cmtp tp++ il ipv6 sdrp ipv6-route ipv6-frag idrp rsvp gre dsr bna esp ah i-nlsp swipe narp
min-ipv4 tlsp skip ipv6-icmp ipv6-nonxt ipv6-opts 61 cftp 63 sat-expak kryptolan rvd ippc 68 sat-mon visa ipcv
cpnx cphb wsn pvp br-sat-mon sun-nd wb-mon wb-expak iso-ip vmtp secure-vmtp vines iptm nsfnet-igp dgp tcf
eigrp ospfigp sprite-rpc larp mtp ax.25 94 micp scc-sp etherip encap 99 gmtp ifmp pnni pim aris scps qnx a/n
ipcomp snp compaq-peer ipx-in-ip vrrp pgm 114 l2tp ddx iatp stp srp uti smp sm ptp 124 fire crtp crudp
sscopmce iplt sps pipe sctp fc rsvp-e2e-ignore 135 udplite mpls-in-ip manet hip shim6 wesp rohc ethernet
aggfrag nsh"""
_PROTOCOL_NAMES = dict(enumerate(_PROTOCOLS.split()))


def decode(messages: Sequence[bytes]) -> tuple[dict[str, Field], Mask, Mask]:
    """The fields of the sound messages; which messages begin as goflow2's do; and which are sound."""
    wire = Wire(messages)
    bare, after_prefix = _begins_flow(wire, wire.starts), wire.after_varints(wire.starts)
    prefixed = ~bare & (after_prefix - wire.starts < 4) & _begins_flow(wire, after_prefix)
    starts = np.where(prefixed, after_prefix, wire.starts)
    whole = wire.varints(wire.starts).view(np.int64) == wire.ends - starts
    rows = np.flatnonzero((bare | (prefixed & whole)) & (starts < wire.ends))
    found, well_formed = wire.find(_WANTED, starts[rows], wire.ends[rows])
    sound = np.zeros(len(messages), np.bool_)
    sound[rows[well_formed]] = True
    positions = dict(
        zip([*_NUMBERS, *_ADDRESSES], found if well_formed.all() else found[:, well_formed], strict=True)
    )
    # Version 2 gave this number to another field, and has no `time_received`.
    positions["time_flow_start"] *= positions["time_received"] > 0
    given = [name for name in _NUMBERS if name in _ALWAYS or np.count_nonzero(positions[name])]
    values = wire.varints(np.concatenate([positions[name] for name in given]))
    numbers = dict(zip(given, np.split(values, len(given)), strict=True))
    fields: dict[str, Field] = {name: column.astype(np.float64) for name, column in numbers.items()}
    fields["proto"] = _words(numbers["proto"], lambda number: _PROTOCOL_NAMES.get(number, number))
    fields["etype"] = _words(numbers["etype"], lambda number: number or None)
    return fields | {name: _addresses(wire, positions[name]) for name in _ADDRESSES}, bare | prefixed, sound


def _begins_flow(wire: Wire, at: Positions) -> Mask:
    """The first field is the kind of export: 1 to 4."""
    return (wire.bytes[at] == 8) & (wire.bytes[at + 1] - np.uint8(1) < 4)


def _words(numbers: NDArray[np.uint64], spell: Callable[[int], object]) -> Words:
    distinct = np.unique(numbers)
    return Words(list(map(spell, distinct.tolist())), distinct.searchsorted(numbers))


def _addresses(wire: Wire, at: Positions) -> Field:
    if len(at) < FEW_ROWS:
        return _one_by_one(wire, at)
    octets = pl.DataFrame([wire.bytes[at + place] for place in range(1, 5)], orient="col")
    texts = octets.select(pl.concat_str(pl.all(), separator=".")).to_series()
    if len(others := np.flatnonzero(wire.bytes[at] != 4)):
        texts.scatter(others, pl.Series(_one_by_one(wire, at[others]), dtype=pl.String))
    return texts


def _one_by_one(wire: Wire, at: Positions) -> list[str | None]:
    addresses = (wire.joined[start + 1 : start + 1 + wire.joined[start]] for start in at.tolist())
    return list(map(_address, addresses))


def _address(packed: bytes) -> str | None:
    if len(packed) in (4, 16):
        return socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)
    return f"{len(packed)} bytes" if packed else None
