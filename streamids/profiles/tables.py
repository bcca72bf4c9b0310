"""The two tables that profiles are kept in. A row is one record or, once rolled up, several."""

import polars as pl

from streamids.alerts.fields import MAX_TEXT, PORTED_PROTOCOLS
from streamids.formats.network import SYN
from streamids.profiles.activity import DIRECTION

MINUTE, HOUR, DAY = 60, 3600, 86_400
# Times past this cannot be written as dates.
_YEAR_9999 = 253_370_764_800.0
_MOST_BYTES = 1e15
# NetBIOS, multicast DNS and LLMNR, which Zeek also writes to its DNS log.
_LOCAL_DISCOVERY = (137, 5353, 5355)

STANDING = pl.Enum(
    [
        "popular",  # a popular domain, which DNS or a proxy confirms
        "obscure",  # any other domain
        "borrowed",  # the client claimed a popular domain, and DNS never gave this address for it
        "unconfirmed",  # the same claim, where DNS is not logged
        "unresolved",  # an address that nothing names, though names are logged
        "unknown",  # an address, where names are not logged
        "relayed",  # a proxy's own connection on behalf of a client
    ]
)

CONNECTIONS = pl.Schema(
    {
        "site": pl.String(),  # empty for none
        "topic": pl.String(),
        "time": pl.Float64(),  # the first start
        "end": pl.Float64(),  # the last end
        "duration": pl.Float32(),  # the longest
        "client": pl.String(),
        "client_port": pl.Int32(),  # null once rolled up
        "server": pl.String(),
        "port": pl.Int32(),  # -1 for protocols without ports
        "protocol": pl.String(),
        "direction": DIRECTION,
        "side": pl.Enum(["both", "call", "reply"]),  # one-way sensors record each side apart
        "opens": pl.Boolean(),  # its start was seen; null if the sensor does not tell
        "flows": pl.UInt32(),
        "failed": pl.UInt32(),
        "sent": pl.Float64(),
        "received": pl.Float64(),
        "packets": pl.Float32(),  # sent
        "name": pl.String(),
        "proxied": pl.Boolean(),
        "standing": STANDING,
        "peer_hosts": pl.UInt32(),  # the clients that reach its peer; kept, as their rows may be forgotten
        "partition": pl.Int32(),  # this and the rest are those of one of its verdicts
        "sensor_id": pl.Binary(),  # not text, as each is unique and a dictionary would gain nothing
        "offset": pl.Int64(),
        "part": pl.Int32(),
        "score": pl.Float32(),
        "threshold": pl.Float32(),
    }
)

NAMES = pl.Schema(
    {
        "site": pl.String(),
        "topic": pl.String(),
        "time": pl.Float64(),
        "end": pl.Float64(),
        "client": pl.String(),  # null once the look-ups of a common domain are pooled
        "client_port": pl.Int32(),
        "server": pl.String(),
        "port": pl.Int32(),
        "lookup": pl.Boolean(),  # DNS, and not TLS or HTTP
        "name": pl.String(),
        "proxied": pl.Boolean(),
        "nonexistent": pl.Boolean(),
        "answers": pl.List(pl.String()),
        "records": pl.UInt32(),
    }
)

TURNED_DIRECTION = pl.col("direction").replace(["inbound", "outbound"], ["outbound", "inbound"])
_USABLE = pl.col("src_ip").is_not_null() & pl.col("dst_ip").is_not_null()
_USABLE &= pl.col("time").is_between(0, _YEAR_9999, closed="none")


def connection_rows(flows: pl.DataFrame) -> pl.LazyFrame:
    """From activity. A one-way sensor's record of a reply is turned to match its call."""

    def of_client(name: str, end: str = "src", other: str = "dst") -> pl.Expr:
        return pl.when("reply").then(f"{other}_{name}").otherwise(f"{end}_{name}")

    def of_server(name: str) -> pl.Expr:
        return of_client(name, "dst", "src")

    duration = pl.col("duration").fill_null(0).clip(0, _YEAR_9999 - pl.col("time"))
    one_way, ported = pl.col("dst_bytes").is_null(), pl.col("protocol").is_in(PORTED_PROTOCOLS)
    flags = pl.when((pl.col("protocol") == "tcp") & (pl.col("tcp_flags") > 0)).then("tcp_flags")
    usable = flows.lazy().filter(_USABLE)
    return usable.with_columns(
        end=pl.col("time") + duration,
        duration=duration,
        client=of_client("ip"),
        client_port=of_client("port").fill_null(-1),
        server=of_server("ip"),
        port=pl.when(ported.fill_null(True)).then(of_server("port")).fill_null(-1),
        protocol=pl.col("protocol").fill_null("ip"),
        direction=pl.when("reply").then(TURNED_DIRECTION).otherwise("direction"),
        side=pl.when("reply").then(pl.lit("reply")).when(one_way).then(pl.lit("call")).fill_null("both"),
        opens=pl.coalesce(flags & SYN > 0, pl.when(~one_way | pl.col("failed")).then(True)),
        flows=1,
        failed=pl.col("failed") & ~pl.col("reply"),
        sent=of_client("bytes").cast(pl.Float64).clip(0, _MOST_BYTES),
        received=of_server("bytes").cast(pl.Float64).clip(0, _MOST_BYTES),
        packets=pl.when(~pl.col("reply")).then("src_packets"),
        sensor_id=pl.col("sensor_id").str.head(MAX_TEXT),
        name=None,
        proxied=False,
        standing=None,
        peer_hosts=1,
    )


def name_rows(names: pl.DataFrame) -> pl.LazyFrame:
    is_dns = pl.col("kind") == "dns"
    rows = names.lazy().filter(
        _USABLE, ~(is_dns & pl.col("dst_port").is_in(_LOCAL_DISCOVERY).fill_null(False))
    )
    rows = rows.rename(
        {"src_ip": "client", "src_port": "client_port", "dst_ip": "server", "dst_port": "port"}
    )
    return rows.with_columns(end="time", lookup=is_dns, records=~pl.col("reply"))


def hash_of(*columns: str) -> pl.Expr:
    """Of categorical columns' codes, which is five times quicker than of their texts."""
    return pl.struct(pl.col(columns).to_physical()).hash()


def with_matches(rows: pl.DataFrame, table: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A left join to a table with one row for each key. It copies no column of `rows`, as `join` would."""
    return rows.hstack(rows.select(keys).join(table, keys, "left", maintain_order="left").drop(keys))


def stored(rows: pl.DataFrame | pl.LazyFrame, schema: pl.Schema) -> pl.DataFrame:
    return rows.lazy().select(pl.col(name).cast(kind) for name, kind in schema.items()).collect()
