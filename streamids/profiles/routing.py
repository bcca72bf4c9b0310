"""Which partition of the profile stage holds a row: that of its site and its client.

Where the ports do not tell a one-way record of a call from one of a reply, either end may be the client.
It goes to both, so that it meets its other half, and the partition that is not the client's ignores it.
"""

import zlib

import polars as pl

from streamids.profiles.activity import Activity

# System, registered and ephemeral ports. A client's is in a later range than its server's.
_PORT_RANGES = (1024, 32768)


def partitions_of_hosts(site: str, hosts: pl.Series, count: int) -> pl.Series:
    """Polars' own hash may change between versions, and workers must agree."""
    distinct, seed = hosts.unique().drop_nulls(), zlib.crc32(site.encode())
    numbers = [zlib.crc32(host.encode(), seed) % count for host in distinct.to_list()]
    return hosts.replace_strict(distinct, numbers, default=0, return_dtype=pl.Int32)


def routed(activity: Activity, count: int) -> dict[int, Activity]:
    """By partition."""
    if count == 1:
        return {0: activity}
    ends = [pl.col("src_ip")]
    if activity.table == "flows":
        is_call = pl.col("dst_bytes").is_null() & ~pl.col("reply")
        may_be_reply = is_call & _is_not_later("src_port", "dst_port")
        ends = [pl.when("reply").then("dst_ip").otherwise("src_ip"), pl.when(may_be_reply).then("dst_ip")]
    parts = _routed(activity.site or "", activity.frame, count, *ends)
    return {number: activity._replace(frame=part, partitions=count) for number, part in parts.items()}


def routed_rows(rows: pl.DataFrame, count: int) -> dict[int, pl.DataFrame]:
    """By partition, the rows of one of the `tables`. Pooled look-ups have no client, and go to 0."""
    ends = [pl.col("client")]
    if "side" in rows:
        is_open_call = (pl.col("side") == "call") & pl.col("standing").is_null()
        ends.append(pl.when(is_open_call & _is_not_later("client_port", "port")).then("server"))
    parts: dict[int, list[pl.DataFrame]] = {}
    for (site,), of_site in rows.partition_by("site", as_dict=True).items():
        for number, part in _routed(site, of_site, count, *ends).items():
            parts.setdefault(number, []).append(part)
    return {number: pl.concat(each) for number, each in parts.items()}


def _is_not_later(port: str, other: str) -> pl.Expr:
    crosses = ((pl.col(port) >= bound) & (pl.col(other).is_between(0, bound - 1)) for bound in _PORT_RANGES)
    return ~pl.any_horizontal(crosses).fill_null(False)


def _routed(
    site: str, frame: pl.DataFrame, count: int, client: pl.Expr, other_end: pl.Expr | None = None
) -> dict[int, pl.DataFrame]:
    hosts = frame.select(client=client, other=client if other_end is None else pl.coalesce(other_end, client))
    first = partitions_of_hosts(site, hosts["client"], count)
    is_one = hosts["other"].equals(hosts["client"])
    second = first if is_one else partitions_of_hosts(site, hosts["other"], count)
    numbers = sorted({*first.unique(), *second.unique()})
    return {number: frame.filter((first == number) | (second == number)) for number in numbers}
