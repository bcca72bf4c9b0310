"""A host that looks up an obscure domain at even intervals, and never connects to it.
https://attack.mitre.org/techniques/T1071/004/

An implant that takes its orders in DNS answers does this while idle, and so does one whose domain is gone.

Weakness: so does a program that is set to use a name that no longer exists, so that case counts for less.
"""

from collections.abc import Iterator

import polars as pl

from streamids.findings.beacon import LEAST_REPORTED, rhythm_points
from streamids.findings.dns_tunnel import TECHNIQUE
from streamids.findings.lookups import flows_of
from streamids.findings.peers import RARE, peer_points, peer_remark, rows_of
from streamids.findings.rhythm import pauses, rhythms
from streamids.findings.suspect import DRAWN, Suspect, conversation
from streamids.findings.words import counted, lasting
from streamids.profiles.profile import Profile

_KEYS = ["client", "domain"]
# Programs also refresh names that they are not using just now.
_FOR_NO_CONNECTION = -12


def dns_beacons(profile: Profile) -> Iterator[Suspect]:
    rows = profile.lookups.filter(~pl.col("popular"), pl.col("domain_hosts") <= RARE, pl.col("records") > 0)
    if rows.is_empty():
        return
    rows = rows.join(profile.outbound.select("client", domain="peer").collect(), _KEYS, "anti")
    rows = rows.with_columns(flows="records")
    found = rhythms(rows, _KEYS).filter("is_even")
    asked = profile.lookups.join(found, _KEYS, "semi")
    answers = asked.select(*_KEYS, server="answers").explode("server")
    found = found.join(answers.join(profile.connections, ["client", "server"], "semi"), _KEYS, "anti")
    outcomes = asked.group_by(_KEYS).agg(pl.col("domain_hosts").first(), gone=pl.col("nonexistent").any())
    found = found.join(outcomes, _KEYS)
    lookups = rows_of(rows, found, _KEYS)
    for each, own, flows in zip(
        found.iter_rows(named=True), lookups, flows_of(profile, lookups), strict=True
    ):
        host, domain, hosts = each["client"], each["domain"], each["domain_hosts"]
        risk = rhythm_points(each, is_named=False) + peer_points("obscure", hosts)
        risk += _FOR_NO_CONNECTION * (1 + each["gone"])
        if risk >= LEAST_REPORTED:
            yield Suspect(
                kind="beacon",
                about=conversation(host, domain),
                host=host,
                peer=domain,
                risk=risk,
                title=f"DNS beacon from {host} to {domain}",
                summary=(
                    f"{host} looked up {domain}{', which does not exist,' * each['gone']} about every "
                    f"{lasting(each['period'])} and never connected: {counted(each['calls'], 'time')} over "
                    f"{lasting(each['span'])}; {peer_remark('obscure', hosts)}."
                ),
                technique=TECHNIQUE,
                evidence={
                    **{name: each[name] for name in ("calls", "dispersion")},
                    "period_seconds": each["period"],
                    "peer_hosts": hosts,
                },
                connections=flows,
                lookups=own.drop("flows"),
                series={"pauses": pauses(own, each["call_seconds"])[-DRAWN:]},
            )
