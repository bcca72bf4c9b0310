"""Data carried in DNS questions. https://attack.mitre.org/techniques/T1071/004/

With DNS logs, the measure is the number and length of distinct names under one domain, which bounds the
information sent (Paxson et al., "Practical Comprehensive Bounds on Surreptitious Communication over DNS",
2013). Pace does not count, so a slow tunnel is found once it has sent enough. Without them, it is large
questions.

Weakness: reputation services also encode data in names, and only their popularity or prevalence tells them
apart.
"""

from collections.abc import Iterator
from math import log2

import polars as pl

from streamids.alerts.finding import Technique
from streamids.findings.lookups import flows_of
from streamids.findings.peers import RARE, peer_points, peer_remark, rows_of
from streamids.findings.suspect import DRAWN, Suspect, conversation
from streamids.findings.words import counted, lasting
from streamids.profiles.naming import DNS_PORT
from streamids.profiles.profile import Profile

TECHNIQUE = Technique(id="T1071.004", name="Application Layer Protocol: DNS")
_LEAST_NAMES, _LEAST_CHARACTERS = 30, 1000
# A question of this many bytes, headers included, holds a name of 60 to 85 characters.
_LARGE_QUESTION = 130
_LEAST_LARGE = 100
_KEYS = ["client", "domain"]


def dns_tunnels(profile: Profile) -> Iterator[Suspect]:
    yield from _by_names(profile)
    yield from _by_sizes(profile)


def _by_names(profile: Profile) -> Iterator[Suspect]:
    # A content network also has many names, but the host goes on to connect to those.
    visited = profile.outbound.filter(pl.col("port") != DNS_PORT).select("client", "name").collect()
    rows = profile.lookups.filter(pl.col("domain_hosts") <= RARE).join(visited, ["client", "name"], "anti")
    length = pl.col("name").cat.len_bytes() - pl.col("domain").cat.len_bytes()
    found = (
        rows.unique([*_KEYS, "name"])
        .group_by(_KEYS)
        .agg(pl.col("popular", "domain_hosts").first(), names=pl.len(), characters=length.sum())
        .filter(pl.col("names") >= _LEAST_NAMES, pl.col("characters") >= _LEAST_CHARACTERS)
    )
    lookups = rows_of(rows, found, _KEYS)
    for each, own, flows in zip(
        found.iter_rows(named=True), lookups, flows_of(profile, lookups), strict=True
    ):
        host, domain, hosts = each["client"], each["domain"], each["domain_hosts"]
        standing = "popular" if each["popular"] else "obscure"
        [(span,)] = own.select(pl.col("end").max() - pl.col("time").min()).rows()
        yield Suspect(
            kind="dns_tunnel",
            about=conversation(host, domain),
            host=host,
            peer=domain,
            risk=32
            + min(6 * log2(each["characters"] / _LEAST_CHARACTERS), 34)
            + peer_points(standing, hosts),
            title=f"DNS tunnel from {host} to {domain}",
            summary=(
                f"{host} looked up {counted(each['names'], 'distinct name')} under {domain} over "
                f"{lasting(span)}, "
                f"with {each['characters']:,} characters in all; {peer_remark(standing, hosts)}."
            ),
            technique=TECHNIQUE,
            evidence={"distinct_names": each["names"], "characters": each["characters"], "peer_hosts": hosts},
            connections=flows,
            lookups=own,
            series={
                "name_lengths": own.sort("time", "name").select(length).to_series().tail(DRAWN).to_list()
            },
        )


def _by_sizes(profile: Profile) -> Iterator[Suspect]:
    questions = profile.connections.filter(pl.col("direction") != "inbound", port=DNS_PORT, protocol="udp")
    logged = profile.names.filter("lookup").select("client").unique()
    unlogged = questions.join(logged, "client", "anti")
    large = unlogged.filter(pl.col("sent") >= _LARGE_QUESTION * pl.col("packets"), pl.col("packets") > 0)
    # A resolver that is sent large questions passes them on.
    resolvers = profile.whole.rows("sent large questions", large.select(client="server").unique())
    large = large.join(resolvers, "client", "anti")
    keys = ["client", "server"]
    found = (
        large.group_by(keys).agg(pl.col("packets", "sent").sum()).filter(pl.col("packets") >= _LEAST_LARGE)
    )
    for each, own in zip(found.iter_rows(named=True), rows_of(large, found, keys), strict=True):
        host, server, count = each["client"], each["server"], each["packets"]
        yield Suspect(
            kind="dns_tunnel",
            about=conversation(host, server),
            host=host,
            peer=server,
            risk=40 + min(4 * log2(count / _LEAST_LARGE), 19),
            title=f"DNS tunnel from {host} through {server}",
            summary=(
                f"{host} sent {server} {counted(count, 'large DNS question')}, of "
                f"{each['sent'] / count:.0f} bytes "
                "on average; their names are not logged."
            ),
            technique=TECHNIQUE,
            evidence={"large_questions": count, "mean_bytes": each["sent"] / count},
            connections=own,
        )
