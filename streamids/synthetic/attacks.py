"""Attacks, each from or on one host, and a way to put them into any capture."""

from ipaddress import IPv4Address

import numpy as np
import polars as pl

from streamids.synthetic.connections import HOUR, Kind, connections, public_addresses, written_at

_SWEPT_PORTS = (22, 445, 3389, 23, 80)


def slow_scan(
    host: str, start: float, *, pause: float = 60, probes: int = 200, target: str | None = None, seed: int = 0
) -> pl.DataFrame:
    """One probe about every `pause` seconds: of many ports of `target`, or else of one port of the
    IPv4 host's neighbours. A few of the ports are open."""
    rng = np.random.default_rng([seed, 1])
    times = start + rng.uniform(0.5 * pause, 1.5 * pause, probes).cumsum()
    unanswered, refused = (0.2, 0.77) if target else (0.77, 0.2)
    kind = Kind("tcp", int(rng.choice(_SWEPT_PORTS)), unanswered=unanswered, refused=refused, attack="scan")
    if target:
        return connections(rng, kind, times, host, target, 1 + rng.permutation(max(1024, probes))[:probes])
    own = int(IPv4Address(host))
    nearby = (own & ~255) + np.arange(max(256, 2 * probes))
    neighbours = nearby[(nearby != own) & (nearby % 256 % 255 > 0)][: max(253, probes)]
    return connections(rng, kind, times, host, rng.permutation(neighbours)[:probes])


def beacon(
    host: str, start: float, *, period: float = 60, jitter: float = 0.2, hours: float = 4, seed: int = 0
) -> pl.DataFrame:
    """An implant that calls its controller over TLS, each pause within `jitter` of the period."""
    rng = np.random.default_rng([seed, 2])
    times = start + (period * rng.uniform(1 - jitter, 1 + jitter, int(hours * HOUR / period))).cumsum()
    sent, received = (rng.uniform(500, 1500), 0.05), (rng.uniform(1500, 5000), 0.15)
    kind = Kind("tcp", 443, "ssl", sent, received, (0.3, 0.4), attack="beacon")
    return connections(rng, kind, times, host, public_addresses(rng, 1))


def upload(host: str, start: float, *, megabytes: float = 500, parts: int = 1, seed: int = 0) -> pl.DataFrame:
    """Data sent over TLS to a host outside, in one connection or in one after another."""
    rng = np.random.default_rng([seed, 3])
    part = megabytes * 1e6 / parts
    times = start + (np.arange(parts) + rng.uniform(0, 0.5, parts)) * (5 + part / 2e6)
    kind = Kind("tcp", 443, "ssl", (part, 0.05), (5000, 0.2), (0.5, 0.5), 0, 0, attack="exfiltration")
    return connections(rng, kind, times, host, public_addresses(rng, 1))


def flood(target: str, start: float, *, flows: int = 5000, rate: float = 500, seed: int = 0) -> pl.DataFrame:
    """SYNs from forged sources, `rate` a second."""
    rng = np.random.default_rng([seed, 4])
    times = start + rng.exponential(1 / rate, flows).cumsum()
    kind = Kind("tcp", 443, unanswered=1, refused=0, attack="flood")
    return connections(rng, kind, times, public_addresses(rng, flows), target)


def password_guessing(target: str, start: float, *, attempts: int = 300, seed: int = 0) -> pl.DataFrame:
    """One host outside tries passwords over SSH."""
    rng = np.random.default_rng([seed, 5])
    times = start + rng.uniform(0.5, 3, attempts).cumsum()
    kind = Kind("tcp", 22, "ssh", (1200, 0.03), (2100, 0.02), (2.5, 0.2), attack="password guessing")
    return connections(rng, kind, times, public_addresses(rng, 1), target)


def inject(capture: pl.DataFrame, *attacks: pl.DataFrame) -> pl.DataFrame:
    """Put each attack's flows where the sensor would have written them. The capture keeps its order.

    Fields that the capture's sensor never gives are blanked, so that they do not give the attack away.
    """
    added = pl.concat(attacks).sort(written_at(), maintain_order=True)
    absent = [name for name in ("service", "state", "tcp_flags") if capture[name].is_null().all()]
    added = added.with_columns(pl.lit(None).alias(name) for name in absent)
    for end in ("src", "dst"):
        local = capture.filter(pl.col("src_local"))["src_ip"].unique().to_list()
        marked = pl.col(f"{end}_local") | pl.col(f"{end}_ip").is_in(local) if local else pl.lit(None)
        added = added.with_columns(marked.alias(f"{end}_local"))
    reached = capture["time"].fill_null(0).cum_max().to_numpy()
    places = np.searchsorted(reached, added.select(written_at()).to_series().to_numpy())
    order = np.argsort(np.concatenate([np.arange(capture.height), places - 0.5]), kind="stable")
    merged = pl.concat([capture, added], how="diagonal_relaxed").select(capture.columns)[order]
    return merged.with_columns(index=pl.int_range(pl.len()))
