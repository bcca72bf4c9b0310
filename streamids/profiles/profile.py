"""One site's connections and look-ups, with their names joined: what findings and host views read."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from streamids.profiles.census import WholeSite
from streamids.profiles.connections import counted_once, merged
from streamids.profiles.naming import named, resolvers_in, with_domains
from streamids.profiles.routing import partitions_of_hosts
from streamids.profiles.tables import with_matches


@dataclass(frozen=True)
class Profile:
    whole: WholeSite
    connections: pl.DataFrame
    """In `tables.CONNECTIONS`, with `peer` (a registrable domain, or else the server).
    Text is categorical, and rows are in no order."""
    names: pl.DataFrame
    """In `tables.NAMES`, with `domain` and `popular`."""
    resolvers: pl.Series

    @classmethod
    def of(
        cls, whole: WholeSite, connections: pl.DataFrame, names: pl.DataFrame, popular: Path | None
    ) -> "Profile":
        names = with_domains(names, popular)
        resolvers = resolvers_in(names, whole)
        connections = merged(connections)
        if whole.others and (connections["side"] != "both").any():
            # A one-way record that may be a reply went to both ends' partitions.
            partitions = partitions_of_hosts(whole.site, connections["client"], len(whole.others) + 1)
            connections = connections.filter(partitions == whole.partition)
        connections = named(_with_home_inferred(connections, whole), names, resolvers, popular, whole)
        own = connections.select("peer", "client", "peer_hosts").filter(connections["standing"] != "relayed")
        counts = own.group_by("peer").agg(pl.col("client").n_unique(), pl.max("peer_hosts"))
        prevalence = (
            whole.rows("peers", counts)
            .group_by("peer")
            .agg(hosts=pl.max_horizontal(pl.sum("client"), pl.max("peer_hosts")))
        )
        connections = with_matches(connections, prevalence, "peer")
        return cls(
            whole,
            connections.with_columns(peer_hosts=pl.col("hosts").fill_null(1)).drop("hosts"),
            names,
            resolvers,
        )

    @property
    def site(self) -> str | None:
        return self.whole.site or None

    @property
    def outbound(self) -> pl.LazyFrame:
        """Lazy, so that a finding copies only the rows and columns that it needs. `row` is its place."""
        return (
            self.connections.lazy()
            .with_row_index("row")
            .filter(pl.col("direction") == "outbound", pl.col("standing") != "relayed")
        )

    @cached_property
    def lookups(self) -> pl.DataFrame:
        """DNS questions about public domains, less those that a resolver passed on, with `domain_hosts`."""
        asked = counted_once(self.names.filter("lookup").drop_nulls(["client", "domain"]))
        passed_on = asked.filter(pl.col("client") != pl.col("server")).select("name", client="server")
        own = asked.join(self.whole.rows("names asked", passed_on.unique()), ["client", "name"], "anti")
        return own.join(
            self.whole.hosts("domains", own, "domain").rename({"hosts": "domain_hosts"}), "domain"
        )


def _with_home_inferred(rows: pl.DataFrame, whole: WholeSite) -> pl.DataFrame:
    """On public addresses that no setting calls home, the end with more counterparts is taken as ours."""
    is_external = pl.col("direction") == "external"
    external = rows.filter(is_external)
    if external.is_empty():
        return rows
    pairs = whole.rows("external pairs", external.select("client", "server").unique())
    ends = pl.concat([pairs, pairs.select(client="server", server="client")]).unique()
    counts = ends.group_by("client").len("of_client")
    rows = with_matches(rows, counts, "client")
    rows = with_matches(rows, counts.select(server="client", of_server="of_client"), "server")
    inferred = (
        pl.when(pl.col("of_client") >= pl.col("of_server")).then(pl.lit("outbound")).fill_null("inbound")
    )
    direction = pl.when(is_external).then(inferred.cast(rows["direction"].dtype)).otherwise("direction")
    return rows.with_columns(direction=direction).drop("of_client", "of_server")
