"""Whole captures, as frames of labelled flows in the order of a sensor's log."""

import math

import numpy as np
import polars as pl

from streamids.synthetic import attacks
from streamids.synthetic.connections import DAY, HOUR, dotted, in_log_order
from streamids.synthetic.office import START, Office


def demo(seed: int = 0) -> pl.DataFrame:
    """A day of 40 desks. The morning is quiet; five attacks follow."""
    office = Office(np.random.default_rng(seed), hosts=40, days=1, visits=160)
    implant, insider = dotted(office.desks[[7, 23]])
    web_server, gateway = dotted(office.servers[3:5])
    return in_log_order(
        [
            *office.traffic(),
            attacks.password_guessing(gateway, START + 10.5 * HOUR, seed=seed),
            attacks.beacon(implant, START + 11 * HOUR, period=45, seed=seed),
            attacks.slow_scan(implant, START + 13 * HOUR, pause=10, seed=seed),
            attacks.flood(web_server, START + 14.5 * HOUR, flows=2000, seed=seed),
            attacks.upload(insider, START + 16 * HOUR, megabytes=900, parts=6, seed=seed),
        ]
    )


def week(seed: int = 0, *, hosts: int = 2000, attacked: bool = True) -> pl.DataFrame:
    """Seven days, with nightly backups and, from Thursday, a new service.

    On Friday one desk starts to beacon, then scans its neighbours, then uploads.
    """
    rng = np.random.default_rng(seed)
    office = Office(rng, hosts, days=7, visits=20)
    parts = [*office.traffic(), *office.new_service(day=3)]
    if attacked:
        victim, friday = dotted(rng.choice(office.desks)).item(), START + 4 * DAY
        parts += [
            attacks.beacon(victim, friday + 10 * HOUR, period=120, hours=10, seed=seed),
            attacks.slow_scan(victim, friday + 12 * HOUR, seed=seed),
            attacks.upload(victim, friday + 18 * HOUR, megabytes=800, parts=4, seed=seed),
        ]
    return in_log_order(parts)


def quiet(flows: int, seed: int = 0) -> pl.DataFrame:
    """That many flows with no attack, from one day of a network that is just large enough."""
    hosts = min(max(math.ceil(flows / 1000), 10), 2000)
    office = Office(np.random.default_rng(seed), hosts, days=1, visits=flows / hosts / 5 + 1)
    return in_log_order(office.traffic()).head(flows)


def flooded(flows: int, seed: int = 0) -> pl.DataFrame:
    """That many flows: a tenth quiet, and then a flood in which every source is new."""
    before = quiet(max(flows // 10, 1), seed)
    start = float(before["time"].to_numpy().max())
    target = dotted(Office(np.random.default_rng(seed), 1, 1, 0).web_server).item()
    flood = attacks.flood(target, start, flows=flows - before.height, rate=20_000, seed=seed)
    return in_log_order([before, flood])
