"""Attacks that are under way on an office's first day, each with the truth about it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import ascii_lowercase

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.synthetic import attacks
from streamids.synthetic.connections import DAY, HOUR, MINUTE, Kind, connections, dotted, public_addresses
from streamids.synthetic.domains import made_up_domains, random_labels
from streamids.synthetic.names import called, queries
from streamids.synthetic.office import START, Office

_CALL = Kind("tcp", 443, "ssl", (1100, 0.05), (2600, 0.15), (0.3, 0.4), attack="beacon")
_PADDED_CALL = replace(_CALL, sent=(1500, 0.4), received=(4000, 0.5))
_UNANSWERED_CALL = Kind("tcp", 8443, unanswered=1, refused=0, attack="beacon")
_PIECE = Kind("tcp", 443, "ssl", (2e6, 0.2), (5000, 0.2), (0.5, 0.5), attack="exfiltration")
_SHELL = Kind("tcp", 443, None, (2e6, 0.3), (3e5, 0.3), (14 * HOUR, 0.05), 0, 0, attack="long connection")
_REMOTE_RUN = Kind("tcp", 445, "smb", (350_000, 0.1), (20_000, 0.3), (6, 0.5), attack="lateral movement")
_REMOTE_LOGIN = Kind("tcp", 3389, "rdp", (1900, 0.05), (1700, 0.03), (3, 0.3), attack="password guessing")
_BASE32 = ascii_lowercase + "234567"
LEAST_DESKS = 20


@dataclass(frozen=True)
class Intrusion:
    what: str
    kind: str
    """The `attack_class` of its flows."""
    host: str | None
    """The attacking host. None if there are many."""
    peer: str | None
    """A registrable domain, or else an address. None if there are many."""
    flows: pl.DataFrame

    @property
    def addresses(self) -> list[str]:
        """Where the host's flows went: what stands for `peer` if no names are logged."""
        own = self.flows.filter(src_ip=self.host) if self.host else self.flows
        return own["dst_ip"].unique().sort().to_list()


def intrusions(rng: np.random.Generator, office: Office) -> list[Intrusion]:
    """Each has a host of its own. Beacons, tunnels, generated domains and the upload never stop."""
    victims = iter(dotted(rng.permutation(office.desks)))
    return [
        *_calls_out(rng, office, victims),
        *_over_dns(rng, office, victims),
        *_break_ins(rng, office, victims),
    ]


def _intrusion(what: str, host: str | None, peer: str | None, flows: pl.DataFrame) -> Intrusion:
    return Intrusion(what, flows["attack_class"][0], host, peer, flows)


def _every(office: Office, period: float, jitter: float) -> NDArray[np.float64]:
    return office.periodic(office.desks[:1], period, jitter)[0]


def _calls_out(rng: np.random.Generator, office: Office, victims: Iterator[str]) -> Iterator[Intrusion]:
    for what, kind, times, addresses, has_name in (
        ("fast beacon", _CALL, _every(office, 30, 0.05), 1, True),
        ("slow beacon with jitter", _PADDED_CALL, _every(office, 30 * MINUTE, 0.4), 1, True),
        ("beacon to rotating addresses", _CALL, _every(office, 5 * MINUTE, 0.2), 12, True),
        ("unanswered beacon", _UNANSWERED_CALL, _every(office, 2 * MINUTE, 0.1), 1, False),
        ("connection open for hours", _SHELL, START + DAY * np.arange(office.days) + 90, 1, False),
        ("upload in pieces", _PIECE, _every(office, 10 * MINUTE, 0.8), 1, True),
    ):
        host, servers = next(victims), public_addresses(rng, addresses)
        flows = connections(rng, kind, times, host, rng.choice(servers, len(times)))
        peer = (made_up_domains if has_name else dotted)(servers[0]).item()
        yield _intrusion(what, host, peer, called(flows, f"cdn.{peer}") if has_name else flows)


def _over_dns(rng: np.random.Generator, office: Office, victims: Iterator[str]) -> Iterator[Intrusion]:
    def bursts(period: float, count: int) -> NDArray[np.float64]:
        starts = START + np.arange(10 * MINUTE, office.days * DAY, period)
        return (starts[:, None] + rng.exponential(0.5, (len(starts), count)).cumsum(axis=1)).ravel()

    for what, times, length, reply in (
        ("fast DNS tunnel", bursts(DAY, 3000), 60, 200),
        ("slow DNS tunnel", _every(office, 5 * MINUTE, 0.5), 30, 30),
    ):
        host, domain = next(victims), made_up_domains(rng.integers(1 << 32)).item()
        names = random_labels(rng, len(times), length, _BASE32) + f".t.{domain}"
        asked = pl.DataFrame({"time": times, "src_ip": host, "name": names, "answer_bytes": reply})
        yield _intrusion(what, host, domain, queries(rng, office, asked, "dns tunnel"))
    host, times = next(victims), bursts(6 * HOUR, 50)
    suffixes = pl.Series(rng.choice([".com", ".net", ".org", ".info", ".biz"], len(times)))
    names = random_labels(rng, len(times), 14, ascii_lowercase) + suffixes
    asked = pl.DataFrame({"time": times, "src_ip": host, "name": names, "nonexistent": True})
    yield _intrusion("generated domains", host, None, queries(rng, office, asked, "generated domains"))


def _break_ins(rng: np.random.Generator, office: Office, victims: Iterator[str]) -> Iterator[Intrusion]:
    host, seed = next(victims), int(rng.integers(1 << 32))
    targets = rng.choice(office.desks[(dotted(office.desks) != host).to_numpy()], 15, replace=False)
    times = START + 2 * HOUR + rng.uniform(20, 200, len(targets)).cumsum()
    yield _intrusion("lateral movement", host, None, connections(rng, _REMOTE_RUN, times, host, targets))
    host = next(victims)
    yield _intrusion("scan inside", host, None, attacks.slow_scan(host, START + MINUTE, pause=20, seed=seed))
    gateway, terminal_server = dotted(office.servers[4:6])
    flows = attacks.password_guessing(gateway, START + 5 * MINUTE, seed=seed)
    yield _intrusion("password guessing from one source", flows["src_ip"][0], gateway, flows)
    times = START + np.sort(rng.uniform(0, 12 * HOUR, 900))
    sources = rng.choice(public_addresses(rng, 300), len(times))
    flows = connections(rng, _REMOTE_LOGIN, times, sources, terminal_server)
    yield _intrusion("password guessing from many sources", None, terminal_server, flows)
