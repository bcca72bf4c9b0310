"""Whole captures, as frames of labelled flows in the order of a sensor's log."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from streamids.synthetic import attacks
from streamids.synthetic.connections import DAY, HOUR, dotted, in_log_order
from streamids.synthetic.domains import made_up_domains
from streamids.synthetic.intrusions import LEAST_DESKS, Intrusion, intrusions
from streamids.synthetic.names import Traffic, called, lookups_before
from streamids.synthetic.office import LOOKUP, START, Office
from streamids.synthetic.software import software


def demo(seed: int = 0) -> pl.DataFrame:
    """A day of 40 desks. The morning is quiet; five attacks follow."""
    return named_demo(seed).flows


def named_demo(seed: int = 0) -> Traffic:
    """The flows of `demo`, with their names. The DNS records do not pair with its DNS flows."""
    rng = np.random.default_rng(seed)
    office = Office(rng, hosts=40, days=1, visits=160)
    implant, insider = dotted(office.desks[[7, 23]])
    web_server, gateway = dotted(office.servers[3:5])
    controller, drop = made_up_domains([2 * seed + 1, 2 * seed + 2])
    parts = [
        office.named(pl.concat(office.traffic())),
        attacks.password_guessing(gateway, START + 10.5 * HOUR, seed=seed),
        called(attacks.beacon(implant, START + 11 * HOUR, period=45, seed=seed), controller),
        attacks.slow_scan(implant, START + 13 * HOUR, pause=10, seed=seed),
        attacks.flood(web_server, START + 14.5 * HOUR, flows=2000, seed=seed),
        called(attacks.upload(insider, START + 16 * HOUR, megabytes=900, parts=6, seed=seed), drop),
    ]
    with_lookups = Traffic.of([*parts, lookups_before(rng, office, parts)])
    return replace(with_lookups, flows=Traffic.of(parts).flows)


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


def compromised_office(
    seed: int = 0, *, hosts: int = 2000, days: int = 7, attacked: bool = True
) -> tuple[Traffic, list[Intrusion]]:
    """An office like that of `week`, with names and its programs' chatter, and intruders from the start."""
    if hosts < LEAST_DESKS:
        raise ValueError(f"The office needs at least {LEAST_DESKS} hosts.")
    rng = np.random.default_rng(seed)
    office = Office(rng, hosts, days, visits=20)
    usual = pl.concat([*office.traffic(), *office.new_service(day=3)])
    # Its nameless lookups make way for those of the names that are really used.
    parts = [office.named(usual.filter(pl.col("dst_port") != LOOKUP.port)), *software(rng, office)]
    under_way = intrusions(rng, office) if attacked else []
    parts += [intrusion.flows for intrusion in under_way]
    return Traffic.of([*parts, lookups_before(rng, office, parts)]), under_way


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
