"""Real Zeek captures as JSON lines, repeated until there are enough to measure."""

import heapq
import re
from functools import cache
from itertools import cycle, islice
from operator import itemgetter

import msgspec
import orjson

from benchmarks import streams
from benchmarks.hunting_forms import Capture
from streamids.formats.files import read_messages
from streamids.formats.settings import FormatSettings
from streamids.synthetic.office import START

CAPTURES = ("fiesta", "taidoor", "merlin", "zetaswitch", "m57")
NETWORKS = 125
# Between the starts of two networks, so that copies do not act in step.
_STAGGER_SECONDS = 7.3
# The captures' own hosts, as JSON strings, with the part that tells them apart.
_LOCAL_IPV4, _LOCAL_IPV6 = re.compile(rb'"192\.168\.(\d+\.\d+)"'), b'"fe80::'


def repeated_captures(flows):
    """Flows alone. Each capture's keep their order, and it follows the one before."""
    return list(islice(_endless([_flows(name) for name in CAPTURES]), flows))


def captures_across_hosts(records):
    """Flows and names of many networks at once, each a copy of a capture with addresses of its own."""
    copies = (_copy(name, number) for number, name in zip(range(NETWORKS), cycle(CAPTURES)))
    return [line for _, line in islice(heapq.merge(*copies, key=itemgetter(0)), records)]


def _flows(name):
    batches = read_messages([streams.DATA / "hunting" / name / "conn.log.xz"], FormatSettings())
    records = (orjson.loads(value) for messages in batches for value in messages.values)
    # Zeek leaves out a field that is not set.
    return [{name: value for name, value in record.items() if value is not None} for record in records]


def _endless(captures):
    reached = START
    for records in cycle(captures):
        times = [record["ts"] for record in records]
        shift = reached - min(times)
        for record in records:
            # Each result of `orjson.dumps` holds kilobytes, which for millions is more than the machine has.
            yield msgspec.json.encode(record | {"ts": round(record["ts"] + shift, 6)})
        reached = max(times) + shift


def _written_at(record):
    return record["ts"] + record.get("duration", 0)


@cache
def _all_logs(name):
    logs = Capture.read(streams.DATA / "hunting" / name).logs
    return sorted((record for log in logs.values() for record in log), key=_written_at)


def _copy(name, number):
    records = _all_logs(name)
    shift = START + number * _STAGGER_SECONDS - _written_at(records[0])
    ipv4, ipv6 = rb'"10.%d.\1"' % number, b'"fe80:%x::' % (number + 1)
    for record in records:
        own = {"ts": round(record["ts"] + shift, 6), "uid": f"{record['uid'][:-2]}{number:02x}"}
        line = _LOCAL_IPV4.sub(ipv4, msgspec.json.encode(record | own)).replace(_LOCAL_IPV6, ipv6)
        yield _written_at(record) + shift, line
