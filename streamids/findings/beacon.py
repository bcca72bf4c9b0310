"""A host that calls an outside peer at even intervals, or around the clock. https://attack.mitre.org/techniques/T1071/

Evenness alone proves nothing, since updaters poll more evenly than implants do. The peer's name and
prevalence, and the number and pace of the calls, set the risk.

Weakness: an obscure service that one host polls looks the same. A peer that many hosts reach is low,
and so is a slow beacon where names are not logged.
"""

from collections.abc import Iterator
from math import log2
from typing import Any

import polars as pl
from rich.filesize import decimal

from streamids.alerts.finding import Technique
from streamids.findings.peers import CONVERSATION, RARE, STANDING, is_named, peer_points, peer_remark, rows_of
from streamids.findings.rhythm import pauses, rhythms
from streamids.findings.suspect import DRAWN, Suspect, conversation, flow_count, service
from streamids.findings.words import counted, lasting
from streamids.profiles.domains import public_resolvers
from streamids.profiles.profile import Profile
from streamids.profiles.retention import CROWD
from streamids.profiles.tables import DAY, MINUTE

TECHNIQUE = Technique(id="T1071", name="Application Layer Protocol")
_PROTOCOLS = ("tcp", "udp", "icmp", "icmp6")
# Bytes sent. Anything larger is judged as an upload.
_LARGEST_CALL = 1e6
_NTP = 123
# DNS in its three forms, and pings.
_RESOLVER_PORTS = (53, 443, 853, -1)
_TO_RESOLVER = pl.col("port").is_in([53, 853]) & (pl.col("standing") != "obscure")
# Addresses whose calls differ in size by less than this ratio may be one server's.
_ALIKE = 1.25
_LEAST_PER_ADDRESS = 4
# Large services rotate addresses more often than implants do.
_FOR_POOLING = -5
LEAST_REPORTED = 30
_JUDGED = ("server", "time", "flows", "failed", "sent", "received", "peer_hosts")


def beacons(profile: Profile) -> Iterator[Suspect]:
    calls = _calls(profile)
    found = _with_peers(rhythms(calls, CONVERSATION), calls)
    # Every host uses its resolver around the clock.
    found = found.filter(pl.col("is_even") | ~_TO_RESOLVER)
    rotating = _rotating(calls)
    pools = _with_peers(rhythms(rotating, CONVERSATION).filter("is_even"), rotating)
    # Addresses are one beacon only if together they keep a faster rhythm than any does alone.
    members = rotating.select(*CONVERSATION, address="server").unique()
    alone = members.join(found.rename({"peer": "address"}), ["client", "address", "port", "protocol"])
    fastest = alone.group_by(CONVERSATION).agg(alone=pl.col("period").min())
    pools = pools.join(fastest, CONVERSATION, "left")
    pools = pools.filter((pl.col("period") < 0.75 * pl.col("alone")).fill_null(True))
    pooled = members.join(pools, CONVERSATION, "semi").with_columns(peer="address")
    found = found.join(pooled, CONVERSATION, "anti")

    watched_since = profile.whole.rows("first time", profile.connections.select(pl.min("time")))["time"].min()
    for even, rows, doubt in ((found, calls, 0), (pools, rotating, _FOR_POOLING)):
        risks = [_risk(each, watched_since) + doubt for each in even.iter_rows(named=True)]
        even = even.with_columns(risk=pl.Series(risks, dtype=pl.Float64))
        even = even.filter(pl.col("risk") >= LEAST_REPORTED)
        for each, own in zip(even.iter_rows(named=True), rows_of(rows, even, CONVERSATION), strict=True):
            yield _suspect(each, profile.connections[own["row"]])


def rhythm_points(rhythm: dict[str, Any], is_named: bool) -> float:
    persistence = min(5 * log2(rhythm["daily_calls"] / 20), 25)
    # Most harmless pollers are slow. Where names speak against the peer, that is less of an excuse.
    period = rhythm["period"] if rhythm["is_even"] else DAY / rhythm["daily_calls"]
    pace = min(max(5 * log2(5 * MINUTE / period), -6 if is_named else -15), 10)
    return (26 if rhythm["is_even"] else 16) + persistence + pace


def _calls(profile: Profile) -> pl.DataFrame:
    rows = profile.outbound.filter(
        pl.col("peer_hosts") < CROWD,
        pl.col("sent").fill_null(0) < _LARGEST_CALL * pl.col("flows"),
        pl.col("protocol").is_in(_PROTOCOLS),
        (pl.col("port") != _NTP) | (pl.col("protocol") != "udp"),
    )
    resolvers = public_resolvers().intersection(profile.connections["peer"].unique())
    rows = rows.filter(~(pl.col("peer").is_in(resolvers) & pl.col("port").is_in(_RESOLVER_PORTS)))
    # Other resolvers show in the questions put to them.
    rows = rows.filter(~(_TO_RESOLVER & pl.col("server").is_in(profile.resolvers.implode())))
    # A resolver is always set by its address, so it means nothing that DNS never gave it.
    unknown = pl.lit("unknown", profile.connections["standing"].dtype)
    standing = pl.when(_TO_RESOLVER).then(unknown).otherwise("standing")
    return rows.select(*CONVERSATION, *_JUDGED, "row", standing=standing).collect()


def _rotating(calls: pl.DataFrame) -> pl.DataFrame:
    """Calls to rare, nameless addresses. Those alike in size get one `peer`: the address called first."""
    is_nameless = pl.col("standing").is_in(["unresolved", "unknown"])
    nameless = calls.lazy().filter(is_nameless, pl.col("peer_hosts") <= RARE)
    size = pl.coalesce(pl.when(pl.col("sent") > 0).then("sent"), "received") / pl.col("flows")
    addresses = nameless.group_by(CONVERSATION).agg(
        pl.col("flows").sum(), size=size.median(), first=pl.col("time").min()
    )
    by_service = ["client", "port", "protocol"]
    pool = (pl.col("size") > _ALIKE * pl.col("size").shift()).fill_null(True).cum_sum().over(by_service)
    pools = (
        addresses.filter(pl.col("flows") >= _LEAST_PER_ADDRESS)
        .sort("size")
        .with_columns(pool=pool)
        .filter(pl.len().over(*by_service, "pool") > 1)
        .select(
            *CONVERSATION, first=pl.col("peer").sort_by("first", "peer").first().over(*by_service, "pool")
        )
    )
    return (
        nameless.join(pools.collect().lazy(), CONVERSATION).with_columns(peer="first").drop("first").collect()
    )


def _with_peers(even: pl.DataFrame, calls: pl.DataFrame) -> pl.DataFrame:
    peers = calls.join(even, CONVERSATION, "semi").group_by(CONVERSATION)
    return even.join(peers.agg(STANDING, pl.col("peer_hosts").max(), pl.col("time").min()), CONVERSATION)


def _risk(beacon: dict[str, Any], watched_since: Any) -> float:
    standing, is_new = beacon["standing"], beacon["time"] - watched_since > DAY
    return (
        rhythm_points(beacon, is_named(standing)) + 8 * is_new + peer_points(standing, beacon["peer_hosts"])
    )


def _suspect(beacon: dict[str, Any], rows: pl.DataFrame) -> Suspect:
    host, peer, hosts = beacon["client"], beacon["peer"], beacon["peer_hosts"]
    sizes = rows.select("time", "sent", "flows").filter(flows=1).sort("time")["sent"].drop_nulls()
    addresses, unanswered = rows["server"].n_unique(), int(rows["failed"].sum()) / flow_count(rows)
    evidence = {name: beacon[name] for name in ("calls", "dispersion", "peer_hosts")}
    evidence |= {"period_seconds": beacon["period"], "hours": beacon["span"] / 3600, "addresses": addresses}
    details = [f"at {addresses} addresses"] * (addresses > 1) + ["with no answer"] * (unanswered > 0.5)
    pace = "about every" if beacon["is_even"] else "around the clock, with uneven pauses of about"
    if size := sizes.median():
        evidence["median_bytes_sent"] = size
        details.append(f"sending about {decimal(int(evidence['median_bytes_sent']))} each time")
    return Suspect(
        kind="beacon",
        about=conversation(host, peer),
        host=host,
        peer=peer,
        risk=beacon["risk"],
        title=f"Beacon from {host} to {peer}",
        summary=(
            f"{host} called {peer} on {service(beacon['protocol'], beacon['port'])} {pace} "
            f"{', '.join([lasting(beacon['period']), *details])}: {counted(beacon['calls'], 'call')} over "
            f"{lasting(beacon['span'])}; {peer_remark(beacon['standing'], hosts)}."
        ),
        technique=TECHNIQUE,
        evidence=evidence,
        connections=rows,
        series={
            "pauses": pauses(rows, beacon["call_seconds"])[-DRAWN:],
            "sizes": sizes.tail(DRAWN).to_list(),
        },
    )
