"""Joins names to connections, and says how far each name can be trusted."""

from collections.abc import Set

import polars as pl

from streamids.profiles.census import WholeSite
from streamids.profiles.connections import SKEW
from streamids.profiles.domains import is_address, public_resolvers, registrable
from streamids.profiles.tables import MINUTE, STANDING

DNS_PORT = 53
SOCKETS = ["client", "client_port", "server", "port"]
# A TLS or HTTP record comes this soon after its connection starts.
_HANDSHAKE = 2 * MINUTE
# A server that is asked about this many domains is a resolver, and none of them is its own.
_RESOLVER_DOMAINS = 5
# With fewer servers than this, a host says too little about what its sensor logs.
_ENOUGH_SERVERS = 5


def with_domains(rows: pl.DataFrame, popular: Set[str]) -> pl.DataFrame:
    """Adds each name's registrable `domain`, whether that is `popular`, and whether it is a `literal`
    address."""
    names = rows["name"].unique().drop_nulls()
    texts = names.to_list()
    domains = list(map(registrable, texts))
    known = pl.DataFrame(
        [
            names,
            pl.Series("domain", domains, pl.String).cast(names.dtype),
            pl.Series("popular", [domain in popular for domain in domains], pl.Boolean),
            pl.Series("literal", list(map(is_address, texts)), pl.Boolean),
        ]
    )
    joined = rows.join(known, "name", "left", maintain_order="left")
    return joined.with_columns(pl.col("popular", "literal").fill_null(False))


def named(
    connections: pl.DataFrame, names: pl.DataFrame, resolvers: pl.Series, popular: Set[str], whole: WholeSite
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
    asked = names.select("server", "domain", "lookup").filter("lookup").drop("lookup").drop_nulls().unique()
    few = asked.sort("domain").group_by("server").head(_RESOLVER_DOMAINS)
    asked = whole.rows("domains asked", few).unique()
    return asked.group_by("server").len().filter(pl.col("len") >= _RESOLVER_DOMAINS)["server"]


def _with_claims(connections: pl.DataFrame, names: pl.DataFrame, resolvers: pl.Series) -> pl.DataFrame:
    """The name in a connection's own TLS or HTTP record, or in DNS sent straight to a domain's server."""
    direct = names.filter("lookup", pl.col("domain").is_not_null(), ~pl.col("popular"), port=DNS_PORT)
    direct = direct.filter(~pl.col("server").is_in(resolvers.implode()))
    outside = connections.filter(port=DNS_PORT, direction="outbound").select("server").unique()
    direct = direct.join(outside, "server", "semi")
    if not direct.is_empty():
        direct = direct.filter(~pl.col("server").is_in(public_resolvers().intersection(outside["server"])))
    claims = pl.concat([names.filter(~pl.col("lookup")), direct]).drop_nulls("client_port")
    if claims.is_empty():
        return connections
    socket = pl.struct(SOCKETS).hash().alias("socket")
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
    columns = ("client", "name", "domain", "popular")
    given = names.drop_nulls("answers").select(*columns, server="answers").explode("server")
    # A closed connection keeps its name after the look-up is forgotten.
    kept = rows.filter(pl.col("standing").is_in(["popular", "obscure"]), ~pl.col("proxied"))
    answers = pl.concat([given, kept.select(*columns, "server")]).drop_nulls(["server", "domain"]).unique()
    of_site = whole.rows("answers", _best(answers.drop("client").unique(), "server", "domain"))
    confirmed = of_site.select("server", "domain", confirmed=True).unique()
    prefixed = {name: f"answer_{name}" for name in columns[1:]}
    own = _best(answers, "client", "server").rename(prefixed)
    anyone = _best(of_site, "server").rename(prefixed)
    rows = rows.join(confirmed, ["server", "domain"], "left").join(own, ["client", "server"], "left")
    rows = rows.join(anyone, "server", "left", suffix="_any")
    return rows.with_columns(
        pl.col("confirmed").fill_null(False),
        *(pl.coalesce(name, f"{name}_any") for name in prefixed.values()),
    ).drop(pl.selectors.ends_with("_any"))


def _best(answers: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Of several names for one address a popular one comes first, as shared hosting proves nothing."""
    return answers.sort("popular", "name", descending=[True, False]).unique(keys, keep="first")


def _with_dns_logged(rows: pl.DataFrame, whole: WholeSite) -> pl.DataFrame:
    """Whether DNS explains most of the outside servers that a host reaches, so that its silence means
    something."""
    outside = (pl.col("direction") == "outbound") & (pl.col("protocol") == "tcp") & ~pl.col("proxied")
    known = pl.col("resolved") | (pl.col("standing") == "popular").fill_null(False)
    pairs = rows.filter(outside, pl.col("failed") == 0).group_by("client", "server").agg(known=known.any())
    totals = whole.rows("servers resolved", pairs.select(pl.sum("known"), all=pl.len()))
    at_site = bool(totals["known"].sum() * 2 > totals["all"].sum())
    hosts = pairs.group_by("client").agg(
        dns_logged=pl.when(pl.len() >= _ENOUGH_SERVERS).then(pl.col("known").mean() > 0.5)
    )
    return rows.join(hosts, "client", "left").with_columns(pl.col("dns_logged").fill_null(at_site))


def _with_relayed(rows: pl.DataFrame, whole: WholeSite) -> pl.DataFrame:
    """A proxy's connections to a domain that its clients asked it for are theirs."""
    asked = rows.filter("proxied").select("domain", client="server", relayed=True).unique()
    asked = whole.rows("asked of proxies", asked).unique()
    return rows.join(asked, ["client", "domain"], "left").with_columns(pl.col("relayed").fill_null(False))
