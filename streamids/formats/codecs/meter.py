"""A program that prints a capture's flows and names as JSON lines: `python meter.py FILE`.

NFStream forks, which is not safe once JAX has started its threads, so it gets a process of its own.
"""

import os
import re
import signal
import sys
from collections.abc import Iterator
from functools import cache
from ipaddress import ip_address
from operator import attrgetter
from typing import Any

import dpkt
import orjson
from nfstream import NFPlugin, NFStreamer

_TCP, _ICMP = 6, (1, 58)
_FLAGS = attrgetter("fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr")
_DNS_PORTS = {53, 5353, 5355}
_REQUEST = re.compile(rb"([A-Z]{3,10}) ([!-~]{1,2000}) HTTP/1\.[01]\r\n")
_HOST = re.compile(rb"\r\nhost:[ \t]*([!-~]+)", re.I)
_OVER_TLS = ("tls", "dtls", "quic", "imaps", "pops", "smtps")
_ZEEK_SERVICES = {
    "tls": "ssl", "kerberos": "krb", "smbv1": "smb", "smbv23": "smb", "dcerpc": "dce_rpc", "mdns": "dns",
    "llmnr": "dns", "ftp_control": "ftp", "ftp_data": "ftp-data", "http_connect": "http",
    "http_proxy": "http", "unknown": None, "icmp": None, "icmpv6": None,
}  # fmt: skip


class _Dns(dpkt.dns.DNS):  # type: ignore[misc]
    class RR(dpkt.dns.DNS.RR):  # type: ignore[misc]
        def unpack_rdata(self, buf: bytes, off: int) -> None:
            """dpkt would refuse the whole message over a type of record that it does not know."""


class _Details(NFPlugin):  # type: ignore[misc]
    """What NFStream does not keep: ICMP's type, who began, every DNS exchange and every HTTP request."""

    def on_init(self, packet: Any, flow: Any) -> None:
        kept = flow.udps
        kept.names, kept.queries, kept.flags = [], {}, {"src": 0, "dst": 0}
        kept.icmp = list(packet.ip_packet[packet.ip_size - packet.transport_size :][:2])
        # A capture, or a flow after a time-out, may begin with a packet from the server.
        from_service = packet.src_port < 1024 <= packet.dst_port
        kept.reversed = bool(packet.ack) if packet.syn else from_service
        self.on_update(packet, flow)

    def on_update(self, packet: Any, flow: Any) -> None:
        # NFStream's own statistics have the flags too, but it copies them all for each packet.
        flow.udps.flags["dst" if packet.direction else "src"] |= _as_number(_FLAGS(packet))
        if not packet.payload_size:
            return
        payload = packet.ip_packet[packet.ip_size - packet.payload_size : packet.ip_size]
        if flow.dst_port in _DNS_PORTS or flow.src_port == 53:
            _note_dns(payload[2:] if packet.protocol == _TCP else payload, packet.time / 1000, flow.udps)
        elif packet.protocol == _TCP and (request := _REQUEST.match(payload)):
            host = _HOST.search(payload)
            target = {"name": host and host[1].decode(), "method": request[1].decode()}
            # Only a proxy is told the host in the target. A path can hold secrets, so it is left out.
            target["uri"] = re.sub(r"^(\w+://)?(?:[^/@]*@)?([^/?#]*).*", r"\1\2", request[2].decode())
            flow.udps.names.append({"pcap_record": "http", "time": packet.time / 1000, **target})


@cache
def _as_number(flags: tuple[int, ...]) -> int:
    return sum(flag << bit for bit, flag in enumerate(flags))


def _note_dns(payload: bytes, time: float, kept: Any) -> None:
    try:
        message = _Dns(payload)
        name = message.qd[0].name
    except (dpkt.UnpackError, IndexError, ValueError):
        return
    if (record := kept.queries.pop((message.id, name), None)) is None:
        kept.names.append(record := {"pcap_record": "dns", "time": time, "name": name})
    if not message.qr:
        kept.queries[message.id, name] = record
        return
    addresses = [rr.rdata for rr in message.an if (rr.type, len(rr.rdata)) in ((1, 4), (28, 16))]
    record["answers"] = ",".join(str(ip_address(packed)) for packed in addresses)
    record["nonexistent"] = message.rcode == dpkt.dns.DNS_RCODE_NXDOMAIN


def _records(flow: Any) -> Iterator[dict[str, Any]]:
    ends: dict[str, Any] = {"time": flow.bidirectional_first_seen_ms / 1000}
    counts = {"protocol": flow.protocol, "duration": flow.bidirectional_duration_ms / 1000}
    # An unanswered packet from a service's port is backscatter or a scan, and keeps its direction.
    sides = ("dst", "src") if flow.udps.reversed and flow.dst2src_packets else ("src", "dst")
    for ours, theirs, other in zip(("src", "dst"), sides, reversed(sides), strict=True):
        sent = f"{theirs}2{other}"
        ends |= {f"{ours}_{part}": getattr(flow, f"{theirs}_{part}") for part in ("ip", "port")}
        counts |= {f"{ours}_{unit}": getattr(flow, f"{sent}_{unit}") for unit in ("bytes", "packets")}
        counts[f"{ours}_flags"] = flow.udps.flags[theirs]
    if flow.protocol in _ICMP:
        ends["src_port"], ends["dst_port"] = [*flow.udps.icmp, None, None][:2]
    application = "unknown" if flow.application_is_guessed else flow.application_name.split(".")[0].lower()
    for record in flow.udps.names:
        yield ends | record
    if flow.requested_server_name and application in _OVER_TLS:
        yield ends | {"pcap_record": "tls", "name": flow.requested_server_name}
    yield {"pcap_record": "flow", **ends, **counts, "service": _ZEEK_SERVICES.get(application, application)}


def _stop_if_meter_died(*_: object) -> None:
    """NFStream would wait for ever for a child that has crashed."""
    ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    if ended and ended.si_status:
        sys.exit(f"it ended with status {ended.si_status}")


def main(path: str) -> None:
    output, sys.stdout = sys.stdout.buffer, sys.stderr  # NFStream prints its warnings
    signal.signal(signal.SIGCHLD, _stop_if_meter_died)
    # Mode 1 counts bytes from the IP header, as Zeek and NetFlow do. One meter keeps the order repeatable.
    for flow in NFStreamer(path, accounting_mode=1, n_meters=1, udps=_Details()):
        output.writelines(orjson.dumps(record) + b"\n" for record in _records(flow))
    output.flush()


if __name__ == "__main__":
    main(sys.argv[1])
