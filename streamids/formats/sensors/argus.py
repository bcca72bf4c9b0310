"""Argus flows as `ra` prints them, such as the binetflow files of CTU-13."""

import re

from streamids.formats.cells import Cells, Columns, Numbers, first_known
from streamids.formats.labels import Meaning, by_keyword
from streamids.formats.network import flags_from_letters
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN
from streamids.formats.sensor import Sensor, names
from streamids.formats.states import connection_state, either_side

# Argus's own status records, and frames that have no IP addresses.
_NOT_FLOWS = names("man llc ipx/spx rarp lldp stp isis decnet loop")
# Without -n, ra prints well-known ports by name.
_PORT_NAMES = {
    "ftp-data": 20, "ftp": 21, "ssh": 22, "telnet": 23, "smtp": 25, "domain": 53, "bootps": 67, "bootpc": 68,
    "http": 80, "www": 80, "pop3": 110, "ntp": 123, "netbios-ns": 137, "netbios-dgm": 138, "netbios-ssn": 139,
    "imap": 143, "snmp": 161, "ldap": 389, "https": 443, "microsoft-ds": 445, "imaps": 993, "mdns": 5353,
}  # fmt: skip


def _named_port(text: str) -> int | None:
    if re.fullmatch(r"0x[0-9a-f]{1,8}", text, re.I):
        # UNSW-NB15 has a few ICMP rows with 32 bits here.
        return port if (port := int(text, 16)) <= 65535 else None
    if not re.fullmatch(r"[a-z][\w*-]*", text) or text in ("true", "false"):
        raise ValueError("is not a port")
    return _PORT_NAMES.get(text)


def port_number(cells: Cells, name: str) -> Numbers:
    """A port in decimal, in hexadecimal (ICMP's type, code and id) or by name."""
    return cells.port(name, _named_port)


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


def _remainder(cells: Cells, total: str, sent: Numbers) -> Numbers:
    rest = cells.count(total) - sent
    cells.reject(rest < 0, total, "is less than the source's share")
    return rest


def _normalise(cells: Cells) -> Columns:
    protocol = cells.protocol("Proto")
    cells.skip(protocol.among(*_NOT_FLOWS))
    time, source, destination = cells.time("StartTime"), cells.address("SrcAddr"), cells.address("DstAddr")
    cells.require({"StartTime": time, "SrcAddr": source, "DstAddr": destination, "Proto": protocol})
    sent_bytes, sent_packets = cells.count("SrcBytes"), cells.count("SrcPkts")
    reply_bytes = first_known(cells.count("DstBytes"), _remainder(cells, "TotBytes", sent_bytes))
    sent, received = _side_flags(cells, 0), _side_flags(cells, 1)
    return {
        "time": time,
        "src_ip": source,
        "src_port": port_number(cells, "Sport"),
        "dst_ip": destination,
        "dst_port": port_number(cells, "Dport"),
        "protocol": protocol,
        "duration": cells.number("Dur"),
        "src_bytes": sent_bytes,
        "dst_bytes": reply_bytes,
        "src_packets": sent_packets,
        "dst_packets": first_known(cells.count("DstPkts"), _remainder(cells, "TotPkts", sent_packets)),
        "state": connection_state(protocol, reply_bytes, sent, received),
        "tcp_flags": either_side(sent, received),
    }


SENSOR = Sensor(
    name="argus",
    marks=("StartTime", "SrcAddr|DstAddr", "TotPkts|TotBytes|SrcBytes|SrcPkts", "Sport|Dport|Dur"),
    numbers=names("StartTime Dur Sport Dport TotPkts TotBytes SrcBytes DstBytes SrcPkts DstPkts"),
    texts=names("Proto SrcAddr DstAddr State"),
    # The names that `ra -s` takes, which some exports use as headers.
    aliases={
        "stime": "StartTime", "saddr": "SrcAddr", "daddr": "DstAddr", "pkts": "TotPkts", "bytes": "TotBytes",
        "sbytes": "SrcBytes", "dbytes": "DstBytes", "spkts": "SrcPkts", "dpkts": "DstPkts",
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
