"""Argus flows as `ra` prints them, such as the binetflow files of CTU-13."""

import re
import socket
from contextlib import suppress
from functools import lru_cache

import numpy as np
import polars as pl

from streamids.formats.cells import Cells, Columns, Numbers, first_known, missing
from streamids.formats.labels import Meaning, by_keyword
from streamids.formats.network import flags_from_letters
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN
from streamids.formats.sensor import Sensor, names
from streamids.formats.sensors import icmp
from streamids.formats.states import connection_state, either_side
from streamids.formats.words import Words

# Argus's own status records, and frames that are not IP.
_NOT_FLOWS = names("man arp llc ipx/spx rarp lldp stp isis decnet loop")
_MAC = re.compile(r"[0-9a-f]{1,2}(:[0-9a-f]{1,2}){5}", re.I)
# Without -n, ra names ports from /etc/services. Container images often lack that file, and systems
# differ in some names, so the usual ones are here.
_PORT_NAMES = {
    "ftp-data": 20, "ftp": 21, "ssh": 22, "telnet": 23, "smtp": 25, "domain": 53, "bootps": 67, "bootpc": 68,
    "tftp": 69, "http": 80, "www": 80, "kerberos": 88, "pop3": 110, "sunrpc": 111, "ntp": 123, "epmap": 135,
    "netbios-ns": 137, "netbios-dgm": 138, "netbios-ssn": 139, "imap": 143, "imap2": 143, "snmp": 161,
    "ldap": 389, "https": 443, "microsoft-ds": 445, "isakmp": 500, "submission": 587, "ldaps": 636,
    "imaps": 993, "pop3s": 995, "ms-sql-s": 1433, "ssdp": 1900, "nfs": 2049, "mysql": 3306,
    "ms-wbt-server": 3389, "mdns": 5353, "llmnr": 5355, "postgres": 5432, "postgresql": 5432,
    "http-alt": 8080, "webcache": 8080,
}  # fmt: skip
# Without -Z b, only these of TCP's states say as much as the flags would.
_STATES = {"REQ": "S0", "FIN": "SF"}


@lru_cache(maxsize=1024)
def _named_port(text: str) -> int | None:
    if re.fullmatch(r"0x[0-9a-f]{1,8}", text, re.I):
        # ESP has its 32-bit security parameter index here.
        return port if (port := int(text, 16)) <= 65535 else None
    if not re.fullmatch(r"[0-9]?[a-z][\w*+.-]*", text, re.I | re.A) or text in ("true", "false"):
        raise ValueError("is not a port")
    with suppress(OSError):
        return _PORT_NAMES.get(text) or socket.getservbyname(text)
    return None


def ports(cells: Cells, protocol: Words, address: pl.Series, *fields: str) -> dict[str, Numbers]:
    """ICMP's source port is its code and type, a byte each. ICMP for IPv6 has a port for each."""
    source, destination = (cells.port(name, _named_port) for name in fields)
    code = np.where(address.str.contains(":", literal=True).fill_null(False), destination, source // 256)
    return icmp.ports(protocol, source, destination, source % 256, code)


def _is_not_ip(protocol: str) -> bool:
    """With -nn, such a frame has its EtherType in place of a protocol."""
    return protocol.lower() in _NOT_FLOWS or (protocol.isdecimal() and 0x600 <= int(protocol) <= 0xFFFF)


def _label(text: str) -> Meaning:
    """CTU-13 vouches only for flows *from* its infected and its normal hosts."""
    name = text.lower().removeprefix("flow=")
    if name.startswith(("from-botnet", "botnet")):
        return Meaning(ATTACK, "Botnet")
    if name.startswith(("from-normal", "normal")):
        return Meaning(BENIGN)
    return Meaning(UNKNOWN) if "background" in name else by_keyword(text)


def _side_flags(cells: Cells, side: int) -> Numbers:
    """With -Z b, a TCP state is the source's flags and the destination's: FSPA_FSPA."""
    return cells.coded(
        "State", lambda state: flags_from_letters(state.split("_")[side]) if "_" in state else None
    )


def _shares(cells: Cells, unit: str) -> tuple[Numbers, Numbers]:
    """What each side sent, from any two of the source's count, the destination's and the total."""
    sent, received, total = (cells.count(side + unit) for side in ("Src", "Dst", "Tot"))
    cells.reject(total < np.fmax(sent, received), f"Tot{unit}", "is less than one side's share")
    return first_known(sent, total - received), first_known(received, total - sent)


def _normalise(cells: Cells) -> Columns:
    protocol = cells.protocol("Proto")
    time, source, destination = cells.time("StartTime"), cells.address("SrcAddr"), cells.address("DstAddr")
    cells.skip(cells.coded("Proto", _is_not_ip) == 1)
    if missing(source).any():
        cells.skip(cells.coded("SrcAddr", lambda text: bool(_MAC.fullmatch(text))) == 1)
    cells.require({"StartTime": time, "SrcAddr": source, "DstAddr": destination, "Proto": protocol})
    (sent_bytes, reply_bytes), (sent_packets, replies) = _shares(cells, "Bytes"), _shares(cells, "Pkts")
    # ra's default columns have only totals, which then count as the source's.
    undivided = np.isnan(sent_bytes) & np.isnan(sent_packets)
    sent, received = _side_flags(cells, 0), _side_flags(cells, 1)
    named_state = cells.text("State", _STATES.get).unless(~protocol.among("tcp"))
    return {
        "time": time,
        "src_ip": source,
        "dst_ip": destination,
        **ports(cells, protocol, source, "Sport", "Dport"),
        "protocol": protocol,
        "duration": first_known(cells.number("Dur"), cells.elapsed(time, "LastTime")),
        "src_bytes": np.where(undivided, cells.count("TotBytes"), sent_bytes),
        "dst_bytes": reply_bytes,
        "src_packets": np.where(undivided, cells.count("TotPkts"), sent_packets),
        "dst_packets": replies,
        "state": connection_state(protocol, reply_bytes, sent, received).otherwise(named_state),
        "tcp_flags": either_side(sent, received),
    }


SENSOR = Sensor(
    name="argus",
    marks=("StartTime", "SrcAddr|DstAddr", "TotPkts|TotBytes|SrcBytes|SrcPkts", "Sport|Dport|Dur"),
    numbers=names("StartTime LastTime Dur Sport Dport TotPkts TotBytes SrcBytes DstBytes SrcPkts DstPkts"),
    texts=names("Proto SrcAddr DstAddr State"),
    # The names that `ra -s` takes, which some exports use as headers.
    aliases={
        "stime": "StartTime", "saddr": "SrcAddr", "daddr": "DstAddr", "pkts": "TotPkts", "bytes": "TotBytes",
        "sbytes": "SrcBytes", "dbytes": "DstBytes", "spkts": "SrcPkts", "dpkts": "DstPkts",
        "ltime": "LastTime",
    },
    normalise=_normalise,
    label=_label,
    example={
        "StartTime": "2023/11/14 22:13:20.250000", "Dur": 1.5, "Proto": "tcp", "SrcAddr": "10.1.2.3",
        "Sport": 50312, "Dir": "   ->", "DstAddr": "192.0.2.80", "Dport": 443, "State": "FSPA_FSPA",
        "sTos": 0,
        "dTos": 0, "TotPkts": 18, "TotBytes": 6088, "SrcBytes": 1360, "SrcPkts": 10, "Label": "",
    },
)  # fmt: skip
