"""One site's connections and look-ups, with their names joined: what findings and host views read."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from streamids.profiles.connections import counted_once, merged
from streamids.profiles.naming import named, with_domains


@dataclass(frozen=True)
class Profile:
    site: str | None
    connections: pl.DataFrame
    """In `tables.CONNECTIONS`, with `peer` (a registrable domain, or else the server).
    Text is categorical, and rows are in no order."""
    names: pl.DataFrame
    """In `tables.NAMES`, with `domain` and `popular`."""

    @classmethod
    def of(cls, site: str, connections: pl.DataFrame, names: pl.DataFrame, popular: Set[str]) -> "Profile":
        names = with_domains(names, popular)
        connections = named(_with_home_inferred(merged(connections)), names, popular)
        own = connections.filter(pl.col("standing") != "relayed")
        prevalence = own.group_by("peer").agg(
            hosts=pl.max_horizontal(pl.col("client").n_unique(), pl.max("peer_hosts"))
        )
        connections = connections.join(prevalence, "peer", "left")
        return cls(
            site or None,
            connections.with_columns(peer_hosts=pl.col("hosts").fill_null(1)).drop("hosts"),
            names,
        )

    @cached_property
    def outbound(self) -> pl.DataFrame:
        return self.connections.filter(pl.col("direction") == "outbound", pl.col("standing") != "relayed")

    @cached_property
    def lookups(self) -> pl.DataFrame:
        """DNS questions about public domains, less those that a resolver passed on, with `domain_hosts`."""
        asked = counted_once(self.names.filter("lookup").drop_nulls(["client", "domain"]))
        passed_on = asked.filter(pl.col("client") != pl.col("server")).select("name", client="server")
        own = asked.join(passed_on.unique(), ["client", "name"], "anti")
        return own.with_columns(domain_hosts=pl.col("client").n_unique().over("domain"))


def _with_home_inferred(rows: pl.DataFrame) -> pl.DataFrame:
    """On public addresses that no setting calls home, the end with more counterparts is taken as ours."""
    is_external = pl.col("direction") == "external"
    external = rows.filter(is_external)
    if external.is_empty():
        return rows
    pairs = external.select("client", "server").unique()
    ends = pl.concat([pairs, pairs.select(client="server", server="client")]).unique()
    counts = ends.group_by("client").len("of_client")
    rows = rows.join(counts, "client", "left")
    rows = rows.join(counts.select(server="client", of_server="of_client"), "server", "left")
    inferred = (
        pl.when(pl.col("of_client") >= pl.col("of_server")).then(pl.lit("outbound")).fill_null("inbound")
    )
    direction = pl.when(is_external).then(inferred.cast(rows["direction"].dtype)).otherwise("direction")
    return rows.with_columns(direction=direction).drop("of_client", "of_server")
