"""The benign traffic of an office: people by day, machines around the clock, backups by night."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.synthetic.connections import (
    DAY,
    HOME,
    HOUR,
    MINUTE,
    Kind,
    connections,
    dotted,
    public_addresses,
)
from streamids.synthetic.domains import made_up_domains, site_names

# Monday, 2 March 2026, at midnight UTC.
START = 1772409600.0

LOOKUP = Kind("udp", 53, "dns", (40, 0.25), (120, 0.5), (0.015, 1.2))
WEB = Kind("tcp", 443, "ssl", (1800, 1.1), (14_000, 1.8), (2.5, 1.9))
QUIC = Kind("udp", 443, "quic,ssl", (4500, 1.0), (20_000, 1.9), (1.5, 1.8))
PLAIN_WEB = Kind("tcp", 80, "http", (450, 0.6), (2000, 1.9), (0.3, 1.6))
FILES = Kind("tcp", 445, "smb", (6000, 1.8), (25_000, 2.3), (12, 1.2))
LOGIN = Kind("tcp", 88, "krb_tcp", (1600, 0.3), (1700, 0.3), (0.01, 0.6))
MAIL = Kind("tcp", 993, "ssl", (1500, 0.8), (9000, 1.7), (4, 1.5))
SHELL = Kind("tcp", 22, "ssh", (9000, 1.3), (40_000, 1.8), (200, 1.4))
CLOUD_DRIVE = Kind("tcp", 443, "ssl", (1.5e6, 1.6), (9000, 0.6), (2, 1.0))
VIDEO_CALL = Kind("udp", 3478, None, (4e7, 0.8), (6e7, 0.8), (1500, 0.5))
DISCOVERY = Kind("udp", 5353, "dns", (180, 0.7), unanswered=1)
RETIRED_PRINTER = Kind("tcp", 9100, unanswered=1, refused=0)
TIME = Kind("udp", 123, "ntp", (48, 0), (48, 0), (0.02, 0.5))
POLL = Kind("tcp", 443, "ssl", (900, 0.05), (4500, 0.1), (0.3, 0.4))
MONITORING = Kind("udp", 161, "snmp", (90, 0.05), (260, 0.1), (0.004, 0.5))
BACKUP = Kind("tcp", 873, None, (2e8, 1.1), (40_000, 0.8), (20, 0.7))
OFFSITE_BACKUP = Kind("tcp", 443, "ssl", (5e8, 0.3), (60_000, 0.3), (5, 0.5))
NEW_APPLICATION = Kind("tcp", 7443, "ssl", (5000, 0.8), (60_000, 1.3), (20, 1.0))
PROBE = Kind("tcp", 23, unanswered=0.9, refused=0.1, background=True)

_PROBED_PORTS = (23, 22, 445, 3389, 1433, 5900, 8080, 2323, 6379, 5555)
_BUSYNESS_BY_HOUR = np.array(
    [1, 1, 1, 1, 1, 2, 4, 10, 22, 30, 30, 28, 20, 26, 30, 28, 22, 12, 6, 4, 3, 3, 2, 1]
)
_SITES = 20_000
_MDNS_GROUP = 0xE00000FB


class Office:
    """`visits` is how often a person opens a web site on a working day; the rest goes with it."""

    def __init__(self, rng: np.random.Generator, hosts: int, days: int, visits: float) -> None:
        self._rng, self.days, self._visits = rng, days, visits
        place = np.arange(hosts)
        self.desks = HOME + ((1 + place // 200) << 8) + 10 + place % 200
        self.servers = HOME + 10 + np.arange(10)
        self.resolver, self.file_server, self.backup_server, self.web_server = self.servers[:4]
        appetite = rng.lognormal(0, 0.7, hosts)
        self._appetite = appetite / appetite.sum()
        self._sites = public_addresses(rng, _SITES)
        self._names: dict[str, str] = {}
        self.upstream_resolvers = np.empty(0, np.int64)
        """Known once `traffic` has been read."""

    def named(self, flows: pl.DataFrame) -> pl.DataFrame:
        """Flows of `traffic` or `new_service`, with the name by which the client knows each server."""
        known = pl.DataFrame(
            {
                "dst_ip": dotted(self._sites).append(pl.Series(list(self._names), dtype=pl.String)),
                "name": site_names(self._sites).append(
                    pl.Series(list(self._names.values()), dtype=pl.String)
                ),
            }
        )
        return flows.join(known.unique("dst_ip", keep="last"), on="dst_ip", how="left", maintain_order="left")

    def traffic(self) -> Iterator[pl.DataFrame]:
        yield from self._browsing()
        yield from self._work()
        yield from self._machines()
        yield from self._backups()
        yield from self._internet()

    def new_service(self, day: int) -> Iterator[pl.DataFrame]:
        """An application on a new server and port, whose client also polls its vendor."""
        rng, launch = self._rng, START + day * DAY + 9 * HOUR
        users = self.some_desks(0.3)
        times, desks = self.by_day(0.5)
        chosen = (times > launch) & np.isin(desks, users)
        yield connections(rng, NEW_APPLICATION, times[chosen], desks[chosen], self.servers[-1] + 1)
        times, desks = self.periodic(users, 2 * HOUR, 0.05)
        chosen = times > launch
        yield connections(rng, POLL, times[chosen], desks[chosen], self._hosted(1))

    def _browsing(self) -> Iterator[pl.DataFrame]:
        rng = self._rng
        opened, desks = self.by_day(1)
        yield connections(rng, LOOKUP, opened, desks, self.resolver)
        visit = np.repeat(np.arange(len(opened)), rng.geometric(0.3, len(opened)))
        # Popularity follows Zipf's law. Half of a page comes from other sites, mostly popular ones.
        rank = np.where(
            rng.random(len(visit)) < 0.5,
            _SITES ** rng.random(len(opened))[visit],
            _SITES ** rng.random(len(visit)) ** 2,
        ).astype(np.int64)
        times = opened[visit] + 0.03 + rng.exponential(1.5, len(visit))
        for kind, chosen in (
            (WEB, rank % 10 < 7),
            (QUIC, np.isin(rank % 10, (7, 8))),
            (PLAIN_WEB, rank % 10 > 8),
        ):
            yield connections(rng, kind, times[chosen], desks[visit][chosen], self._sites[rank[chosen] - 1])
        missed = rng.random(len(opened)) < 0.2
        self.upstream_resolvers = public_addresses(rng, 2)
        upstream = rng.choice(self.upstream_resolvers, missed.sum())
        yield connections(rng, LOOKUP, opened[missed] + 0.001, self.resolver, upstream)

    def _work(self) -> Iterator[pl.DataFrame]:
        rng = self._rng
        for kind, share, servers in (
            (FILES, 0.25, self.file_server),
            (LOGIN, 0.15, self.resolver),
            (MAIL, 0.2, self._hosted(3, "outlook.office365.com")),
            (SHELL, 0.01, self.servers),
            (CLOUD_DRIVE, 0.03, self._hosted(4, "content.dropboxapi.com")),
            (VIDEO_CALL, 0.01, self._hosted(6, "media.zoom.us")),
            (DISCOVERY, 0.08, _MDNS_GROUP),
            (RETIRED_PRINTER, 0.01, HOME + 99),
        ):
            times, desks = self.by_day(share)
            yield connections(rng, kind, times, desks, rng.choice(np.atleast_1d(servers), len(times)))

    def _machines(self) -> Iterator[pl.DataFrame]:
        rng = self._rng
        times, hosts = self.periodic(np.concatenate([self.servers, self.some_desks(0.02)]), 1024, 0.01)
        yield connections(rng, TIME, times, hosts, self._hosted(4, "pool.ntp.org")[hosts % 4])
        times, hosts = self.periodic(self.servers[:-1], 5 * MINUTE, 0.002)
        yield connections(rng, MONITORING, times, self.servers[-1], hosts)
        # Update checks and telemetry, from what everyone runs down to what one person installed.
        for share, period in (
            (1, 6 * HOUR),
            (0.3, 4 * HOUR),
            (0.02, HOUR),
            (0.004, 900),
            (0, HOUR),
            (0, 1800),
        ):
            times, hosts = self.periodic(self.some_desks(share), period, rng.uniform(0, 0.2))
            kind = replace(POLL, sent=(rng.uniform(600, 3000), rng.uniform(0.01, 0.3)))
            yield connections(
                rng, kind, times, hosts, self._hosted(1, "update.microsoft.com" if share == 1 else None)
            )

    def _backups(self) -> Iterator[pl.DataFrame]:
        rng, nights = self._rng, START + DAY * np.arange(self.days)
        hosts = np.concatenate([self.servers[self.servers != self.backup_server], self.some_desks(0.25)])
        times = np.repeat(nights, len(hosts)) + rng.uniform(HOUR, 3 * HOUR, self.days * len(hosts))
        yield connections(rng, BACKUP, times, np.tile(hosts, self.days), self.backup_server)
        times = (nights[:, None] + 4 * HOUR + 150 * np.arange(8) + rng.uniform(0, 20, (self.days, 8))).ravel()
        yield connections(rng, OFFSITE_BACKUP, times, self.backup_server, self._hosted(1))

    def _internet(self) -> Iterator[pl.DataFrame]:
        rng = self._rng
        times, _ = self.by_day(0.2)
        visitors = public_addresses(rng, len(times) // 4 + 1)
        yield connections(rng, WEB, times, rng.choice(visitors, len(times)), self.web_server)
        count = len(times)
        scanners = rng.choice(public_addresses(rng, count // 5 + 1), count)
        ports = np.where(
            rng.random(count) < 0.7, rng.choice(_PROBED_PORTS, count), rng.integers(1, 65536, count)
        )
        times = START + rng.uniform(0, self.days * DAY, count)
        yield connections(rng, PROBE, times, scanners, rng.choice(self.servers[3:6], count), ports)

    def _hosted(self, count: int, name: str | None = None) -> NDArray[np.int64]:
        """The addresses of a service outside. Without a name, it gets a made-up one."""
        addresses = public_addresses(self._rng, count)
        self._names |= dict.fromkeys(dotted(addresses), name or "api." + made_up_domains(addresses[0]).item())
        return addresses

    def by_day(self, share: float) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """Times and desks of something that people do, `share` times for each visit to a site."""
        rng = self._rng
        weekday = np.where(np.arange(self.days) % 7 < 5, 1, 0.2)
        expected = np.outer(weekday, _BUSYNESS_BY_HOUR / _BUSYNESS_BY_HOUR.sum()).ravel()
        counts = rng.poisson(expected * share * self._visits * len(self.desks))
        hours = np.repeat(np.arange(len(counts)), counts)
        return START + (hours + rng.random(len(hours))) * HOUR, rng.choice(
            self.desks, len(hours), p=self._appetite
        )

    def periodic(
        self, hosts: NDArray[np.int64], period: float, jitter: float
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        pauses = period * self._rng.uniform(
            1 - jitter, 1 + jitter, (len(hosts), int(self.days * DAY / period) + 1)
        )
        times = pauses.cumsum(axis=1) - self._rng.uniform(0, period * (1 - jitter), (len(hosts), 1))
        within = times < self.days * DAY
        return START + times[within], np.broadcast_to(hosts[:, None], times.shape)[within]

    def some_desks(self, share: float) -> NDArray[np.int64]:
        return self._rng.choice(self.desks, max(1, round(share * len(self.desks))), replace=False)
