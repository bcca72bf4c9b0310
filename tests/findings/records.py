"""Made-up Zeek records, and the findings in them."""

import itertools

import numpy as np
import orjson

from streamids.features.settings import FeatureSettings
from streamids.findings.hunter import Hunter
from streamids.formats.messages import MessageParser
from streamids.formats.settings import FormatSettings
from streamids.profiles import activity
from streamids.profiles.settings import ProfileSettings

START, MINUTE, HOUR, DAY = 1_700_006_400.0, 60, 3600, 86_400
HOST, SERVER, RESOLVER = "10.0.0.7", "203.0.113.9", "10.0.0.53"
DOMAIN = "quiet-lantern.net"

_numbers = itertools.count()


def conn(at, host=HOST, server=SERVER, port=443, *, sent=900, received=3000, state="SF", **fields):
    number, answered = next(_numbers), state not in ("S0", "REJ")
    return {
        "ts": START + float(at),
        "uid": f"C{number:012}",
        "id.orig_h": host,
        "id.orig_p": 33000 + number % 28000,
        "id.resp_h": server,
        "id.resp_p": port,
        "proto": "tcp",
        "duration": 0.4,
        "conn_state": state,
        "history": "ShADadFf" if answered else "S",
        "orig_pkts": 8 if answered else 1,
        "orig_ip_bytes": int(sent) if answered else 60,
        "resp_pkts": 8 * answered,
        "resp_ip_bytes": int(received) * answered,
    } | fields


def beside(flow, **fields):
    return {name: value for name, value in flow.items() if name in ("ts", "uid") or "id." in name} | fields


def tls(flows, name):
    return [*flows, *(beside(flow, server_name=name, established=True) for flow in flows)]


def lookup(at, name, answers=(), host=HOST, server=RESOLVER, missing=False):
    flow = conn(
        at, host, server, 53, sent=45 + len(name), received=200, proto="udp", history="Dd", orig_pkts=1
    )
    outcome = {"rcode": 3, "rcode_name": "NXDOMAIN"} if missing else {"rcode": 0, "rcode_name": "NOERROR"}
    return [flow, beside(flow, proto="udp", query=name, qtype_name="A", answers=list(answers), **outcome)]


def browsing(host=HOST):
    """Enough to show that this host's DNS is logged."""
    records = []
    for place, name in enumerate(("google.com", "wikipedia.org", "github.com", "apple.com", "bbc.co.uk") * 4):
        server = f"198.51.100.{place + 1}"
        records += lookup(place * 97, name, [server], host) + tls([conn(place * 97 + 1, host, server)], name)
    return records


def every(period, hours=24.0, jitter=0.0, seed=0):
    count = int(hours * HOUR / period)
    return (period * np.random.default_rng(seed).uniform(1 - jitter, 1 + jitter, count)).cumsum()


def labels(count, length, seed=0):
    letters = np.random.default_rng(seed).choice(list("abcdefghijklmnopqrstuvwxyz234567"), (count, length))
    return ["".join(row) for row in letters]


def activity_of(records, site=None):
    """As a stream gives it, less the model's scores."""
    parsed = MessageParser(FormatSettings()).parse(list(map(orjson.dumps, records)))
    assert not parsed.rejects
    flows = [each.frame for each in parsed.records] + [parsed.open_connections]
    frames = [
        ("flows", activity.of_open_connections(each, FeatureSettings())) for each in flows if each is not None
    ]
    frames += [("names", activity.of_names(parsed.names))] if parsed.names is not None else []
    return [activity.Activity(site, "zeek", 0, table, frame) for table, frame in frames]


class Hunt:
    def __init__(self, **settings):
        self.hunter = Hunter(ProfileSettings(**settings))
        self.standing = {}

    def add(self, records, site=None):
        for each in activity_of(records, site):
            self._note(self.hunter.add(activity.decode(activity.encode(each))))
        return self

    def findings(self, least=40):
        self._note(self.hunter.hunt())
        ranked = sorted(self.standing.values(), key=lambda each: (-each["risk"], each["key"]))
        return [each for each in ranked if each["risk"] >= least]

    def _note(self, messages):
        for message in messages:
            self.standing[message["key"]] = message
            if message["type"] == "withdrawal":
                del self.standing[message["key"]]


def findings(records, least=40, **settings):
    return Hunt(**settings).add(records).findings(least)


def found(records, **settings):
    """Kind, host and peer of each finding of medium severity or above."""
    return [(each["kind"], each["host"], each["peer"]) for each in findings(records, **settings)]
