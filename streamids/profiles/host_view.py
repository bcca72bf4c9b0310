"""What a profile holds of one address or domain."""

from typing import Any

import polars as pl

from streamids.profiles.domains import is_address, registrable
from streamids.profiles.profile import Profile
from streamids.profiles.tables import DAY
from streamids.profiles.traffic import traffic_over_time

Message = dict[str, Any]

_FEW = 10
_SEEN = {"first_time": pl.col("time").min(), "last_time": pl.col("end").max()}
_PORT = pl.when(pl.col("port") >= 0).then("port")
_SERVICE = pl.concat_str("protocol", _PORT, separator="/", ignore_nulls=True)
_LISTINGS = ("new", "peers", "domains", "callers", "askers")

UNSEEN: Message = {
    **dict.fromkeys(("first_time", "last_time", "new_since")),
    **dict.fromkeys(("flows", "sent", "received"), 0),
    "aliases": [],
    "traffic": {"seconds": DAY, "buckets": []},
    **{name: {"count": 0, "top": []} for name in _LISTINGS},
}


def host_view(profile: Profile, subject: str, most: int) -> Message | None:
    """Each listing has up to `most` rows. A name stands for its registrable domain, as peers do."""
    rows, lookups, peer = profile.connections, profile.names.filter("lookup"), registrable(subject) or subject
    is_domain = not is_address(subject)
    calls, asked = rows.filter(client=subject), lookups.filter(client=subject).drop_nulls("domain")
    if is_domain:
        called = rows.filter((pl.col("peer") == peer) | (pl.col("name") == subject))
    else:
        called = rows.filter(server=subject)
    asked_for = lookups.filter((pl.col("domain") == peer) | (pl.col("name") == subject)).drop_nulls("client")
    times = pl.concat(frame.select("time", "end") for frame in (calls, called, asked, asked_for))
    if times.is_empty():
        return None
    first, latest, last = times.select(pl.min("time"), pl.max("time").alias("latest"), pl.max("end")).row(0)
    new_since = max(latest - DAY, (first + latest) / 2)

    peers = _with_others(_conversations(calls, "peer"), rows, "peer", subject)
    domains = _with_others(_lookups(asked, "domain"), profile.lookups, "domain", subject)
    new = _new(peers, domains, lookups, new_since)
    is_new = pl.col("value").is_in(new["value"].implode())
    arrived = pl.col("first_time") > new_since
    listings = (
        new,
        peers.with_columns(new=is_new),
        domains.with_columns(new=is_new),
        _conversations(called, "client").with_columns(new=arrived),
        _lookups(asked_for, "client").with_columns(new=arrived),
    )
    turned = called.filter(pl.col("client") != subject).with_columns(sent="received", received="sent")
    own = pl.concat([calls, turned])
    aliases = called["server" if is_domain else "name"].drop_nulls().value_counts(sort=True).to_series()
    return {
        "first_time": first,
        "last_time": last,
        "new_since": new_since,
        **{name: int(own[name].cast(pl.Float64).sum()) for name in ("flows", "sent", "received")},
        "aliases": aliases.head(_FEW).to_list(),
        "traffic": traffic_over_time(own),
        **{
            name: {"count": listing.height, "top": listing.head(most).to_dicts()}
            for name, listing in zip(_LISTINGS, listings, strict=True)
        },
    }


def _conversations(rows: pl.DataFrame, counterpart: str) -> pl.DataFrame:
    """Bytes are those that the caller sent and received."""
    amounts = pl.col("flows", "unanswered", "sent", "received").sum()
    services = (
        rows.group_by(counterpart, "protocol", "port")
        .agg(pl.col("flows", "sent", "received").sum(), unanswered=pl.col("failed").sum(), **_SEEN)
        .sort("flows", "port", descending=[True, False])
        .with_columns(service=_SERVICE)
    )
    return _ranked(
        services.group_by(value=counterpart).agg(
            amounts, pl.min("first_time"), pl.max("last_time"), services=pl.col("service").head(_FEW)
        ),
        "flows",
    )


def _lookups(rows: pl.DataFrame, counterpart: str) -> pl.DataFrame:
    records = pl.col("records")
    # An answer that is logged apart from its question counts as no record.
    counts = {"lookups": records.sum(), "nonexistent": records.clip(1).filter("nonexistent").sum()}
    return _ranked(rows.group_by(value=counterpart).agg(**counts, **_SEEN), "lookups")


def _ranked(listing: pl.DataFrame, by: str) -> pl.DataFrame:
    return listing.sort(by, pl.col("value").cast(pl.String), descending=[True, False])


def _with_others(listing: pl.DataFrame, rows: pl.DataFrame, counterpart: str, host: str) -> pl.DataFrame:
    """Who else reaches each value: `other_hosts` counts them, and `others` names a few."""
    others = (
        rows.lazy()
        .select("client", value=counterpart)
        .filter(pl.col("client") != host, pl.col("value").is_in(listing["value"].implode()))
        .unique()
        .group_by("value")
        .agg(other_hosts=pl.len(), others=pl.col("client").cast(pl.String).sort().head(_FEW))
    )
    joined = listing.join(others.collect(), "value", "left", maintain_order="left")
    return joined.with_columns(pl.col("other_hosts").fill_null(0), pl.col("others").fill_null([]))


def _new(peers: pl.DataFrame, domains: pl.DataFrame, lookups: pl.DataFrame, since: float) -> pl.DataFrame:
    """The rarest first. Old look-ups of a common domain no longer say who asked, so it may not be new."""
    pooled = lookups.filter(pl.col("client").is_null(), pl.col("time") <= since)["domain"]
    columns = ["value", "first_time", "flows", "other_hosts", "others"]
    certain = domains.filter(~pl.col("value").is_in(pooled.implode()) | (pl.col("first_time") <= since))
    return (
        pl.concat(
            [peers.select(columns), certain.with_columns(flows=0).select(columns)], how="vertical_relaxed"
        )
        .group_by("value")
        .agg(pl.min("first_time"), pl.col("flows", "other_hosts", "others").first())
        .filter(pl.col("first_time") > since)
        .sort("other_hosts", "flows", "first_time", descending=[False, True, True])
    )
