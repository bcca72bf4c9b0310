"""A host that asks for many domains that do not exist, as malware does to find its server.
https://attack.mitre.org/techniques/T1568/002/

Weakness: it needs DNS logs. A mail server or crawler that works through a stale list looks alike.
"""

from collections.abc import Iterator
from math import log2

import polars as pl

from streamids.alerts.finding import Technique
from streamids.findings.lookups import flows_of
from streamids.findings.peers import RARE, rows_of
from streamids.findings.suspect import Suspect
from streamids.findings.windows import busy_windows, highest
from streamids.findings.words import counted
from streamids.profiles.profile import Profile
from streamids.profiles.tables import DAY

TECHNIQUE = Technique(id="T1568.002", name="Dynamic Resolution: Domain Generation Algorithms")
_LEAST_IN_A_DAY = 30
# Of a host's domains that are neither popular nor shared. Typing errors and dead links stay below this.
_LEAST_SHARE = 0.2


def generated_domains(profile: Profile) -> Iterator[Suspect]:
    obscure = profile.lookups.filter(~pl.col("popular"))
    existing = profile.names.filter(pl.col("answers").list.len() > 0).select("domain").unique()
    rows = obscure.filter("nonexistent").join(
        profile.whole.rows("existing domains", existing), "domain", "anti"
    )
    domains = pl.col("domain").n_unique()
    found = highest(busy_windows(rows, ["client"], domains, DAY, _LEAST_IN_A_DAY), ["client"])
    rare = obscure.filter(pl.col("nonexistent") | (pl.col("domain_hosts") <= RARE))
    found = found.join(rows.group_by("client").agg(missing=domains), "client")
    found = found.join(rare.group_by("client").agg(asked=domains), "client")
    found = found.filter(pl.col("missing") >= _LEAST_SHARE * pl.col("asked"))
    lookups = rows_of(rows, found, ["client"])
    for each, own, flows in zip(
        found.iter_rows(named=True), lookups, flows_of(profile, lookups), strict=True
    ):
        host, examples = (
            each["client"],
            own.sort("time", "domain")["domain"].unique(maintain_order=True).head(2),
        )
        yield Suspect(
            kind="generated_domains",
            about=f"{host} generated domains",
            host=host,
            peer=None,
            risk=50 + min(8 * log2(each["peak"] / _LEAST_IN_A_DAY), 29),
            title=f"Generated domains from {host}",
            summary=(
                f"{host} looked up {counted(each['missing'], 'domain')} that do not exist, "
                f"{each['peak']:,} of them "
                f"within a day, such as {' and '.join(examples)}."
            ),
            technique=TECHNIQUE,
            evidence={"nonexistent_domains": each["missing"], "most_in_a_day": each["peak"]},
            connections=flows,
            lookups=own,
        )
