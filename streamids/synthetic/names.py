"""The DNS, TLS and HTTP records that a sensor writes beside its flows.

A *named* flow has a `name` column. A named DNS flow may also have `answer` and `nonexistent`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from streamids.formats.records import FLOW_COLUMNS, NAME_COLUMNS, RECORD_COLUMNS
from streamids.synthetic.connections import MINUTE, connections, in_log_order, written_at
from streamids.synthetic.office import LOOKUP, Office

_CACHED_FOR = 30 * MINUTE
_DNS_HEADER, _DNS_ADDRESS, _UDP_HEADERS = 18, 16, 28
_NAMING = pl.Schema({"name": pl.String(), "answer": pl.String(), "nonexistent": pl.Boolean()})
_KINDS = {"dns": "dns", "ssl": "tls", "quic,ssl": "tls", "http": "http"}


@dataclass(frozen=True)
class Traffic:
    flows: pl.DataFrame
    """In the order of a sensor's log."""
    named: pl.DataFrame
    """The named flows that get a record of their name, by start, with the record's `kind`."""

    @classmethod
    def of(cls, parts: Iterable[pl.DataFrame]) -> "Traffic":
        flows = pl.concat([*parts, pl.DataFrame(schema=_NAMING)], how="diagonal")
        kind = pl.col("service").replace_strict(_KINDS, default=None)
        named = flows.with_columns(kind=kind).drop_nulls(["name", "kind"]).sort("time", maintain_order=True)
        return cls(in_log_order([flows.select(*RECORD_COLUMNS, *FLOW_COLUMNS)]), named)

    @property
    def names(self) -> pl.DataFrame:
        """In NAME_COLUMNS."""
        records = self.named.with_columns(
            index=pl.int_range(pl.len()),
            proxied=False,
            reply=False,
            nonexistent=pl.col("nonexistent").fill_null(False),
            answers=pl.when(pl.col("answer").is_not_null()).then(pl.concat_list("answer")),
        )
        return records.select(*NAME_COLUMNS)

    def pieces(self, seconds: float) -> Iterator["Traffic"]:
        """What the sensor writes in each period of that length. A name is written as its flow starts."""
        flows = self.flows.select(written_at() // seconds).to_series()
        named = self.named["time"] // seconds
        for period in pl.concat([flows, named]).unique().sort():
            yield Traffic(self.flows[_rows(flows, period)], self.named[_rows(named, period)])


def _rows(periods: pl.Series, period: float) -> slice:
    return slice(periods.search_sorted(period, "left"), periods.search_sorted(period, "right"))


def called(flows: pl.DataFrame, name: str | pl.Series) -> pl.DataFrame:
    return flows.with_columns(name=pl.lit(name))


def queries(
    rng: np.random.Generator, office: Office, asked: pl.DataFrame, attack: str | None = None
) -> pl.DataFrame:
    """DNS flows for the `time`, `src_ip` and `name` of each row, and the resolver's own on a cache miss.

    The rows may give an `answer`, `nonexistent`, and the `answer_bytes` of a reply that is no address.
    """
    defaults = {
        "answer": pl.lit(None, pl.String),
        "nonexistent": pl.lit(False),
        "answer_bytes": pl.lit(_DNS_ADDRESS),
    }
    asked = asked.with_columns(**{key: value for key, value in defaults.items() if key not in asked.columns})
    missed = _uncached(asked, "name").filter(~pl.col("name").str.contains(r"\.(internal|in-addr\.arpa)$"))
    kind = replace(LOOKUP, unanswered=0, attack=attack)
    own = connections(rng, kind, asked["time"].to_numpy(), "", office.resolver)
    own = own.with_columns(asked["src_ip"], src_local=True)
    upstream = rng.choice(office.upstream_resolvers, missed.height)
    forwarded = connections(rng, kind, missed["time"].to_numpy() + 0.001, office.resolver, upstream)
    size = pl.col("name").str.len_bytes().cast(pl.Int64) + _DNS_HEADER + _UDP_HEADERS
    return (
        pl.concat([own, forwarded])
        .hstack(pl.concat([asked, missed]).select("name", *defaults))
        .with_columns(src_bytes=size, dst_bytes=size + pl.col("answer_bytes"))
        .drop("answer_bytes")
    )


def lookups_before(rng: np.random.Generator, office: Office, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The queries with which the office's hosts find the servers of these named flows."""
    wanted = pl.concat(
        part.filter(pl.col("src_local") & (pl.col("service").ne_missing("dns"))).select(
            pl.col("time") - 0.025, "src_ip", "name", answer="dst_ip"
        )
        for part in parts
        if "name" in part.columns
    )
    return queries(rng, office, _uncached(wanted.drop_nulls("name"), "src_ip", "name", "answer"))


def _uncached(asked: pl.DataFrame, *key: str) -> pl.DataFrame:
    in_order = asked.sort("time", maintain_order=True).with_columns(period=pl.col("time") // _CACHED_FOR)
    return in_order.unique([*key, "period"], keep="first", maintain_order=True).drop("period")
