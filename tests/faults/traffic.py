"""A synthetic office, and scanners that join it one by one, so that there are always new alerts."""

from functools import cache
from ipaddress import ip_address, ip_network

import orjson

from streamids.synthetic.intrusions import LEAST_DESKS
from streamids.synthetic.scenarios import compromised_office
from streamids.synthetic.zeek import mixed_lines

SCANNERS = ip_network("10.200.0.0/16")
_TARGETS, _FIRST_PORT = 24, 2000


@cache
def capture():
    """A day of labelled flows and their names, with intruders from the start."""
    traffic, _ = compromised_office(hosts=LEAST_DESKS, days=1)
    return mixed_lines(traffic)


def scan(number, time):
    """Zeek's lines. No two scans share a target or a port, so each is an alert of its own."""
    return [
        orjson.dumps(
            {
                "ts": time + target,
                "uid": f"Cscan{number}x{target}",
                "id.orig_h": str(SCANNERS[1 + number]),
                "id.orig_p": 40_000 + target,
                "id.resp_h": str(ip_address("10.208.0.1") + 32 * number + target),
                "id.resp_p": _FIRST_PORT + number,
                "proto": "tcp",
                "conn_state": "S0",
                "history": "S",
                "orig_pkts": 1,
                "orig_ip_bytes": 60,
                "resp_pkts": 0,
                "resp_ip_bytes": 0,
            }
        )
        for target in range(_TARGETS)
    ]
