"""What an office's installed programs do unasked, by name: harmless, and much of it like an attack."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.synthetic.connections import DAY, HOUR, MINUTE, Kind, connections, dotted, public_addresses
from streamids.synthetic.domains import OFFICE_DOMAIN, made_up_domains, random_labels
from streamids.synthetic.names import called, queries
from streamids.synthetic.office import CLOUD_DRIVE, POLL, START, Office

PUSH = Kind("tcp", 443, "ssl", (40_000, 0.5), (60_000, 0.5), (7 * HOUR, 0.15))
INVENTORY = Kind("tcp", 5985, "http", (9000, 0.1), (45_000, 0.4), (3, 0.4), unanswered=0.1)
LARGE_UPLOAD = replace(CLOUD_DRIVE, sent=(3e8, 0.9))

# A name, or None for a made-up one; the share of desks; the period; whether it goes on after hours.
_SHARED_POLLERS = (
    ("settings-win.data.microsoft.com", 0.9, 4 * HOUR, True),
    ("safebrowsing.googleapis.com", 0.6, 30 * MINUTE, False),
    ("detectportal.firefox.com", 0.05, 10 * MINUTE, False),
    ("edgeapi.slack.com", 0.02, MINUTE, False),
    ("api.github.com", 0, 5 * MINUTE, True),
    ("api.weather.com", 0, 15 * MINUTE, True),
    (None, 0.8, 2 * HOUR, True),
    (None, 0.6, HOUR, False),
    (None, 0.02, 10 * MINUTE, True),
)
_USUAL_PERIODS = np.array([1, 5, 10, 15, 30, 60, 60, 120, 240, 360]) * MINUTE
_DESKS_PER_RARE_PROGRAM = 200
_WORKING_HOURS = (8, 18)


def software(rng: np.random.Generator, office: Office) -> Iterator[pl.DataFrame]:
    for name, share, period, always in _SHARED_POLLERS:
        yield _poller(rng, office, office.some_desks(share), name, period, always)
    for _ in range(max(1, len(office.desks) // _DESKS_PER_RARE_PROGRAM)):
        for users in (1, rng.integers(2, 9)):
            desks = office.some_desks(min(1, users / len(office.desks)))
            yield _poller(rng, office, desks, None, rng.choice(_USUAL_PERIODS), rng.random() < 0.5)
    yield from _uploads(rng, office)
    yield from _daily(rng, office)
    yield from _odd_lookups(rng, office)


def _poller(
    rng: np.random.Generator,
    office: Office,
    desks: NDArray[np.int64],
    name: str | None,
    period: float,
    always: bool,
) -> pl.DataFrame:
    times, hosts = office.periodic(desks, period, rng.choice([0.001, 0.02, 0.1, 0.25]))
    day, hour = np.divmod((times - START) / HOUR, 24)
    running = always | ((day % 7 < 5) & (hour >= _WORKING_HOURS[0]) & (hour < _WORKING_HOURS[1]))
    servers = public_addresses(rng, 8 if name else int(rng.integers(1, 4)))
    kind = replace(
        POLL,
        sent=(rng.uniform(500, 3000), rng.uniform(0.01, 0.3)),
        received=(rng.uniform(1500, 8000), rng.uniform(0.01, 0.3)),
    )
    serving = servers[(hosts + times // HOUR).astype(np.int64) % len(servers)]
    flows = connections(rng, kind, times[running], hosts[running], serving[running])
    return called(flows, name or "api." + made_up_domains(servers[0]).item())


def _uploads(rng: np.random.Generator, office: Office) -> Iterator[pl.DataFrame]:
    """Videos and large files, mostly to well-known services, and now and then to a customer's portal."""
    for name, share in (("upload.youtube.com", 0.0002), ("wetransfer.com", 0.0004), (None, 0.00005)):
        times, desks = office.by_day(share)
        servers = public_addresses(rng, 3)[desks % 3]
        flows = connections(rng, LARGE_UPLOAD, times, desks, servers)
        yield called(flows, name or "files." + made_up_domains(servers))


def _daily(rng: np.random.Generator, office: Office) -> Iterator[pl.DataFrame]:
    """A push channel that stays open through each working day, and a server's round of the desks."""
    push_server = public_addresses(rng, 1)
    for day in range(office.days):
        midnight = START + day * DAY
        desks = office.some_desks(0.7 if day % 7 < 5 else 0.05)
        times = midnight + rng.normal(8.5 * HOUR, 0.5 * HOUR, len(desks))
        yield called(connections(rng, PUSH, times, desks, push_server), "client.wns.windows.com")
        times = midnight + 12 * HOUR + rng.uniform(0.5, 2, len(office.desks)).cumsum()
        yield connections(rng, INVENTORY, times, office.servers[-2], office.desks)


def _odd_lookups(rng: np.random.Generator, office: Office) -> Iterator[pl.DataFrame]:
    def asked(share: float) -> pl.DataFrame:
        times, desks = office.by_day(share)
        return pl.DataFrame({"time": times, "src_ip": dotted(desks)})

    proxy_searches, typos, file_checks = asked(0.05), asked(0.01), asked(0.1)
    mistyped = made_up_domains(rng.integers(1 << 32, size=typos.height))
    for missing in (called(proxy_searches, f"wpad.{OFFICE_DOMAIN}"), called(typos, mistyped)):
        yield queries(rng, office, missing.with_columns(nonexistent=True))
    # Anti-virus programs ask for a file's reputation by its hash.
    vendor = made_up_domains(rng.integers(1 << 32)).item()
    hashes = random_labels(rng, file_checks.height, 32, "0123456789abcdef")
    yield queries(
        rng, office, called(file_checks, hashes + f".rep.{vendor}").with_columns(answer=pl.lit("127.0.0.2"))
    )
