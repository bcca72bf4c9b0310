"""Suricata's EVE dns (versions 2 and 3), tls, quic and http events."""

import numpy as np
import polars as pl

from streamids.formats.cells import Cells, Columns
from streamids.formats.names import NameReader, http_target
from streamids.formats.sensor import names

_KINDS = {"dns": "dns", "tls": "tls", "quic": "tls", "http": "http"}
_NAMES = names("dns.rrname dns.queries tls.sni quic.sni http.hostname http.url")
_DNS_PORT = 53

TEXTS = (*_NAMES, *names("dns.type dns.rcode dns.answers dns.grouped.A dns.grouped.AAAA http.http_method"))
LISTS = {"dns.queries": "rrname", "dns.answers": "rdata", "dns.grouped.A": "", "dns.grouped.AAAA": ""}


def _read(cells: Cells) -> Columns:
    # Alerts and file events repeat their transaction's names.
    kind = cells.text("event_type", lambda event: _KINDS.get(event.lower()))
    is_dns, is_http = pl.Series(kind.among("dns")), pl.Series(kind.among("http"))
    http = http_target(*map(cells.written, ("http.hostname", "http.http_method", "http.url")))
    written = pl.DataFrame({name: cells.written(name) for name in TEXTS} | http)
    query = pl.coalesce("dns.rrname", pl.col("dns.queries").str.extract("^([^,]*)"))
    grouped = pl.concat_str("dns.grouped.A", "dns.grouped.AAAA", separator=",", ignore_nulls=True)
    columns = written.select(
        name=pl.when(is_dns).then(query).when(is_http).then("name").otherwise(pl.coalesce("^.*sni$")),
        proxied=pl.col("proxied") & is_http,
        nonexistent=pl.col("dns.rcode").eq_missing("NXDOMAIN"),
        answers=pl.coalesce("dns.answers", grouped),
    )
    reply = cells.text("dns.type").among("answer", "response")
    source, destination = cells.address("src_ip"), cells.address("dest_ip")
    source_port, destination_port = cells.port("src_port"), cells.port("dest_port")
    # Some versions give a reply its packet's addresses, and others its flow's.
    from_server = reply & (source_port == _DNS_PORT) & (destination_port != _DNS_PORT)
    return {
        **columns.to_dict(),
        "kind": kind,
        "reply": pl.Series(reply),
        "time": cells.time("timestamp"),
        "src_ip": destination.zip_with(pl.Series(from_server), source),
        "src_port": np.where(from_server, destination_port, source_port),
        "dst_ip": source.zip_with(pl.Series(from_server), destination),
        "dst_port": np.where(from_server, source_port, destination_port),
    }


READER = NameReader(("timestamp", *TEXTS), _NAMES, _read)
