"""What DNS, TLS and HTTP records have in common, whichever sensor wrote them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import polars as pl

from streamids.formats.cells import MAX_TEXT, Cells, Columns
from streamids.formats.network import CANONICAL_IPV4, canonical_address
from streamids.formats.records import NAME_COLUMNS
from streamids.formats.spellings import MISSING

_AUTHORITY = r"^(?:[A-Za-z][A-Za-z0-9+.-]*://)?(?:[^/@]*@)?([^/?#]+)"
_LIKE_IPV6 = r"^[0-9A-Fa-f]*:[0-9A-Fa-f:.]{1,44}$"

WRITTEN_COLUMNS = NAME_COLUMNS | {"answers": pl.String()}


@dataclass(frozen=True)
class NameReader:
    """How a sensor's records give names."""

    fields: tuple[str, ...]
    """The fields that only names are read from. What they hold never gets a record rejected."""
    marks: tuple[str, ...]
    """Records with none of these fields have no name."""
    read: Callable[[Cells], Columns]
    """Gives NAME_COLUMNS, or the first of them, with `name` as written and `answers` joined by commas."""


def http_target(host: pl.Series, method: pl.Series, uri: pl.Series) -> Columns:
    """A proxy goes by the request's target, whatever its Host header says (RFC 9112, section 3.2)."""
    tunnel = pl.col("method").str.to_uppercase() == "CONNECT"
    proxied = (tunnel | pl.col("uri").str.contains(r"^[A-Za-z][A-Za-z0-9+.-]*://")).fill_null(False)
    target = pl.when(proxied & (pl.col("uri") != "-")).then(pl.col("uri").str.extract(_AUTHORITY))
    name = pl.coalesce(target, "host").str.replace(r"^(?:\[(.*)\]|([^:]*)):?\d*$", "${1}${2}")
    requests = pl.DataFrame({"host": host, "method": method, "uri": uri})
    return dict(requests.select(name=name, proxied=proxied).to_dict())


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """Of records in WRITTEN_COLUMNS, those that have a name, a time and addresses, in NAME_COLUMNS."""
    frame = frame.with_columns_seq(_tidied())
    is_complete, has_ipv6 = frame.drop_in_place("is_complete"), frame.drop_in_place("has_ipv6")
    if has_ipv6.any():
        frame = frame.with_columns(_canonical(frame["answers"]))
    return frame if is_complete.all() else frame.filter(is_complete)


@cache
def _tidied() -> list[pl.Expr]:
    name = pl.col("name").str.strip_chars().str.strip_suffix(".")
    is_name = ~name.is_in(MISSING) & (name.str.len_chars() <= MAX_TEXT)
    is_known = pl.col("name", "kind", "time", "src_ip", "dst_ip").is_not_null()
    # Answers also hold aliases and text.
    answer, answers = pl.element(), pl.col("answers").fill_null("")
    addresses = answer.filter(answer.str.contains(f"{CANONICAL_IPV4}|{_LIKE_IPV6}"))
    return [
        name.str.to_lowercase(),
        pl.col("proxied", "nonexistent", "reply").fill_null(False),
        answers.str.split(",").list.eval(addresses),
        pl.all_horizontal(is_known, is_name).alias("is_complete"),
        answers.str.contains(":", literal=True).alias("has_ipv6"),
    ]


def _canonical(answers: pl.Series) -> pl.Expr:
    """Only IPv6 has several spellings, so only it goes through Python."""
    found = answers.explode()
    written = found.filter(found.str.contains(":", literal=True)).unique().to_list()
    respelt = {text: address for text in written if (address := _address_or_none(text)) != text}
    lists = pl.col(answers.name)
    return lists.list.eval(pl.element().replace(respelt).drop_nulls()) if respelt else lists


def _address_or_none(text: str) -> str | None:
    try:
        return canonical_address(text)
    except ValueError:
        return None
