"""Joins names to connections, and says how far each name can be trusted."""

from pathlib import Path

import polars as pl

from streamids.profiles.census import WholeSite
from streamids.profiles.connections import SKEW
from streamids.profiles.domains import is_address, popular_domains, public_resolvers, registrable
from streamids.profiles.tables import MINUTE, STANDING, hash_of, with_matches

DNS_PORT = 53
SOCKETS = ["client", "client_port", "server", "port"]
# A TLS or HTTP record comes this soon after its connection starts.
_HANDSHAKE = 2 * MINUTE
# A server that is asked about this many domains is a resolver, and none of them is its own.
_RESOLVER_DOMAINS = 5
# With fewer servers than this, a host says too little about what its sensor logs.
_ENOUGH_SERVERS = 5


def with_domains(rows: pl.DataFrame, popular: Path | None) -> pl.DataFrame:
    """Adds each name's registrable `domain`, whether that is `popular`, and whether it is a `literal`
    address."""
    names = rows["name"].unique().drop_nulls()
    texts = names.to_list()
    domains = list(map(registrable, texts))
    known = pl.DataFrame(
        [
            names,
            pl.Series("domain", domains, pl.String).cast(names.dtype),
            pl.Series("popular", [domain in popular_domains(popular) for domain in domains], pl.Boolean),
            pl.Series("literal", list(map(is_address, texts)), pl.Boolean),
        ]
    )
    return with_matches(rows, known, "name").with_columns(pl.col("popular", "literal").fill_null(False))


def named(
    connections: pl.DataFrame,
    names: pl.DataFrame,
    resolvers: pl.Series,
    popular: Path | None,
    whole: WholeSite,
) -> pl.DataFrame:
    """Fills `name`, `proxied` and `standing`, and adds `peer`. `names` have their domains."""
    rows = with_domains(_with_claims(connections, names, resolvers), popular)
    via_proxy, literal = pl.col("proxied"), pl.col("literal")
    rows = rows.with_columns(
        server=pl.when(via_proxy & literal).then("name").otherwise("server"),
        name=pl.when(~literal).then("name"),
        direction=pl.when(via_proxy & (literal | pl.col("domain").is_not_null()))
        .then(pl.lit("outbound", rows["direction"].dtype))
        .otherwise("direction"),
    )
    rows = _with_answers(rows, names, whole)

    claims, is_popular = pl.col("domain").is_not_null(), pl.col("popular")
    settled = pl.col("standing").is_in(["popular", "obscure", "relayed"]).fill_null(False)
    doubted = claims & is_popular & ~via_proxy & ~pl.col("confirmed") & ~settled
    from_dns = (doubted | (~claims & ~via_proxy)) & pl.col("answer_domain").is_not_null()
    rows = rows.with_columns(
        *(
            pl.when(from_dns).then(f"answer_{name}").otherwise(name).alias(name)
            for name in ("name", "domain", "popular")
        ),
        doubted=doubted & ~from_dns,
        resolved=pl.col("answer_domain").is_not_null(),
    )
    standing = (
        pl.when(settled)
        .then("standing")
        .when(pl.col("relayed"))
        .then(pl.lit("relayed"))
        .when("doubted")
        .then(pl.when("dns_logged").then(pl.lit("borrowed")).otherwise(pl.lit("unconfirmed")))
        .when(claims)
        .then(pl.when(is_popular).then(pl.lit("popular")).otherwise(pl.lit("obscure")))
        .otherwise(pl.when(via_proxy | pl.col("dns_logged")).then(pl.lit("unresolved")).fill_null("unknown"))
    )
    by_name = pl.col("standing").is_in(["popular", "obscure"]) & (pl.col("direction") == "outbound")
    return (
        _with_relayed(_with_dns_logged(rows, whole), whole)
        .with_columns(standing=standing.cast(STANDING))
        .select(*connections.columns, peer=pl.when(by_name).then("domain").otherwise("server"))
    )


def resolvers_in(names: pl.DataFrame, whole: WholeSite) -> pl.Series:
    asked = names.lazy().filter("lookup").select("server", "domain").unique().drop_nulls().collect()
    few = asked.sort("domain").group_by("server").head(_RESOLVER_DOMAINS)
    asked = whole.rows("domains asked", few).unique()
    return asked.group_by("server").len().filter(pl.col("len") >= _RESOLVER_DOMAINS)["server"]


def _with_claims(connections: pl.DataFrame, names: pl.DataFrame, resolvers: pl.Series) -> pl.DataFrame:
    """The name in a connection's own TLS or HTTP record, or in DNS sent straight to a domain's server."""
    times = connections["time"]
    names = names.drop("answers").filter(
        pl.col("time").is_between(pl.lit(times).min() - SKEW, pl.lit(times).max() + _HANDSHAKE)
    )
    direct = names.filter("lookup", pl.col("domain").is_not_null(), ~pl.col("popular"), port=DNS_PORT)
    direct = direct.filter(~pl.col("server").is_in(resolvers.implode()))
    outside = (
        connections.lazy().filter(port=DNS_PORT, direction="outbound").select("server").unique().collect()
    )
    direct = direct.join(outside, "server", "semi")
    if not direct.is_empty():
        direct = direct.filter(~pl.col("server").is_in(public_resolvers().intersection(outside["server"])))
    claims = pl.concat([names.filter(~pl.col("lookup")), direct]).drop_nulls("client_port")
    if claims.is_empty():
        return connections
    socket = hash_of(*SOCKETS).alias("socket")
    starts = connections.select(socket, earliest=pl.col("time") - SKEW).with_row_index("row")
    # What a client asks of a proxy counts before the name in the TLS that follows.
    for via_proxy in (True, False):
        chosen = claims.filter(proxied=via_proxy).select(socket, earliest="time", claim="name")
        if chosen.is_empty():
            continue
        matched = (
            starts.join(chosen, "socket", "semi")
            .sort("earliest")
            .join_asof(
                chosen.join(starts, "socket", "semi").sort("earliest", "claim"),
                on="earliest",
                by="socket",
                strategy="forward",
                tolerance=_HANDSHAKE,
                check_sortedness=False,
            )
        )
        claim = starts.join(matched, "row", "left", maintain_order="left")["claim"]
        connections = connections.with_columns(
            name=pl.coalesce("name", claim), proxied=pl.col("proxied") | (claim.is_not_null() & via_proxy)
        )
    return connections


def _with_answers(rows: pl.DataFrame, names: pl.DataFrame, whole: WholeSite) -> pl.DataFrame:
    """What DNS said of each server: to this client if it asked, and else to any."""
    columns = ["name", "domain", "popular"]
    given = names.lazy().drop_nulls("answers").select("client", *columns, server="answers").explode("server")
    # A closed connection keeps its name after the look-up is forgotten.
    kept = rows.lazy().filter(pl.col("standing").is_in(["popular", "obscure"]), ~pl.col("proxied"))
    answers = pl.concat([given, kept.select("client", *columns, "server")]).drop_nulls(["server", "domain"])
    asked = answers.collect()
    of_site = whole.rows("answers", asked.drop("client").unique(["server", "name"]))
    # Of several names for one address a popular one comes first, as shared hosting proves nothing.
    ranked = of_site.select(columns).unique().sort("popular", "name", descending=[True, False])
    ranks = ranked.select("name").with_row_index("rank")
    by_server = of_site.join(ranks, "name").group_by("server").agg(pl.min("rank"), names=pl.len())
    ambiguous = asked.select("client", "server", "name").join(
        by_server.filter(pl.col("names") > 1), "server", "semi"
    )
    own = ambiguous.join(ranks, "name").group_by("client", "server").agg(own=pl.min("rank"))
    confirmed = of_site.select("server", "domain", confirmed=True).unique()
    found = with_matches(with_matches(rows, confirmed, "server", "domain"), own, "client", "server")
    found = with_matches(found, by_server, "server")
    rank = found["own"].fill_null(found["rank"])
    return rows.with_columns(
        found["confirmed"].fill_null(False),
        **{f"answer_{name}": ranked[name].gather(rank) for name in columns},
    )


def _with_dns_logged(rows: pl.DataFrame, whole: WholeSite) -> pl.DataFrame:
    """Whether DNS explains most of the outside servers that a host reaches, so that its silence means
    something."""
    outside = (pl.col("direction") == "outbound") & (pl.col("protocol") == "tcp") & ~pl.col("proxied")
    known = pl.col("resolved") | (pl.col("standing") == "popular").fill_null(False)
    answered = rows.lazy().filter(outside, pl.col("failed") == 0)
    pairs = answered.group_by("client", "server").agg(known=known.max()).collect()
    totals = whole.rows("servers resolved", pairs.select(pl.sum("known"), all=pl.len()))
    at_site = bool(totals["known"].sum() * 2 > totals["all"].sum())
    hosts = pairs.group_by("client").agg(
        dns_logged=pl.when(pl.len() >= _ENOUGH_SERVERS).then(pl.col("known").mean() > 0.5)
    )
    return with_matches(rows, hosts, "client").with_columns(pl.col("dns_logged").fill_null(at_site))


def _with_relayed(rows: pl.DataFrame, whole: WholeSite) -> pl.DataFrame:
    """A proxy's connections to a domain that its clients asked it for are theirs."""
    asked = rows.filter("proxied").select("domain", client="server", relayed=True).unique()
    asked = whole.rows("asked of proxies", asked).unique()
    return with_matches(rows, asked, "client", "domain").with_columns(pl.col("relayed").fill_null(False))
