"""Zeek's dns, ssl, quic and http logs. They hold names, and no flows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from streamids.formats.cells import Cells, Columns
from streamids.formats.names import NameReader, http_target
from streamids.formats.sensor import Headerless, Sensor, names
from streamids.formats.words import Words

_NUMBERS = names("ts id.orig_p id.resp_p")
_ADDRESSES = names("id.orig_h id.resp_h")
_CONNECTION = {
    "ts": 1700000000.25, "uid": "CkT4xq2mB9aLw7Rz1e", "id.orig_h": "10.1.2.3", "id.orig_p": 50312,
    "id.resp_h": "192.0.2.80",
}  # fmt: skip


_DNS_FIELDS = (
    "proto trans_id rtt query qclass qclass_name qtype qtype_name rcode rcode_name AA TC RD RA Z answers "
    "TTLs rejected"
)
_SSL_FIELDS = (
    "version cipher curve server_name resumed last_alert next_protocol established ssl_history "
    "cert_chain_fps client_cert_chain_fps sni_matches_cert"
)
_HTTP_FIELDS = (
    "trans_depth method host uri referrer version user_agent origin request_body_len response_body_len "
    "status_code status_msg info_code info_msg tags username password proxied orig_fuids orig_filenames "
    "orig_mime_types resp_fuids resp_filenames resp_mime_types"
)


def _lines(opening: str, fields: str, optional: str = "") -> tuple[Headerless, ...]:
    """A log's default TSV lines. `optional` fields come with a newer version or a common script."""
    start = names(f"ts uid id.orig_h id.orig_p id.resp_h id.resp_p {fields}")
    pattern = rf"\d+\.\d+,C\w+,[\da-f.:]+,\d+,[\da-f.:]+,\d+,{opening}"
    return tuple(Headerless(start + more, pattern) for more in dict.fromkeys([(), names(optional)]))


def _dns(cells: Cells) -> Columns:
    nonexistent = cells.text("rcode_name").among("NXDOMAIN") | cells.text("rcode").among("3", "3.0")
    return {
        "name": cells.written("query"),
        "nonexistent": pl.Series(nonexistent),
        "answers": cells.written("answers"),
    }


def _tls(cells: Cells) -> Columns:
    return {"name": cells.written("server_name")}


def _http(cells: Cells) -> Columns:
    uri = cells.written("uri")
    # The sip log has the same fields, once a shipper has added a `host` of its own.
    cells.skip(uri.str.contains("^sips?:").fill_null(False).to_numpy())
    return http_target(cells.written("host"), cells.written("method"), uri)


def _log(kind: str, marks: str, fields: str, read: Callable[[Cells], Columns], **more: Any) -> Sensor:
    def read_all(cells: Cells) -> Columns:
        return read(cells) | {
            "kind": Words([kind], np.zeros(cells.size, np.uint8)),
            "time": cells.time("ts"),
            "src_ip": cells.address("id.orig_h"),
            "src_port": cells.port("id.orig_p"),
            "dst_ip": cells.address("id.resp_h"),
            "dst_port": cells.port("id.resp_p"),
        }

    texts = (*_ADDRESSES, *names(fields))
    reader = NameReader((*_NUMBERS, *texts), names(fields), read_all)
    return Sensor(
        f"zeek-{kind}", (*_ADDRESSES, *names(marks)), _NUMBERS, texts, None, label=None, names=reader, **more
    )


SENSORS = (
    _log(
        "dns", "query trans_id|qtype|qtype_name|rcode|rcode_name|answers", "query rcode rcode_name answers",
        _dns, lists={"answers": ""}, headerless=_lines(r"(tcp|udp),\d", _DNS_FIELDS, "opcode opcode_name"),
        example=_CONNECTION | {
            "id.resp_p": 53, "proto": "udp", "trans_id": 7, "query": "www.example.com", "rcode": 0,
            "rcode_name": "NOERROR", "answers": ["edge.example.net", "192.0.2.7"], "TTLs": [60.0, 60.0],
        },
    ),
    _log(
        "tls", "server_name", "server_name", _tls,
        headerless=_lines("(-|SSL|TLS|DTLS)", _SSL_FIELDS, "validation_status"),
        example=_CONNECTION | {"id.resp_p": 443, "version": "TLSv13", "server_name": "www.example.com"},
    ),
    _log(
        "http", "method|uri host|uri", "host method uri", _http, shadowed=("host",),
        headerless=_lines(r"\d+,", _HTTP_FIELDS),
        example=_CONNECTION | {
            "id.resp_p": 80, "trans_depth": 1, "method": "GET", "host": "www.example.com", "uri": "/",
        },
    ),
)  # fmt: skip
