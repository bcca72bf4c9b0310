"""What DNS, TLS and HTTP records have in common, whichever sensor wrote them."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from streamids.formats.cells import MAX_TEXT, Cells, Columns
from streamids.formats.network import CANONICAL_IPV4, canonical_address
from streamids.formats.records import NAME_COLUMNS
from streamids.formats.spellings import MISSING

_AUTHORITY = r"^(?:[A-Za-z][A-Za-z0-9+.-]*://)?(?:[^/@]*@)?([^/?#]+)"
_DEFAULTS = {"proxied": False, "nonexistent": False, "reply": False, "answers": []}


@dataclass(frozen=True)
class NameReader:
    """How a sensor's records give names."""

    fields: tuple[str, ...]
    """The fields that only names are read from. What they hold never gets a record rejected."""
    marks: tuple[str, ...]
    """Records with none of these fields have no name."""
    read: Callable[[Cells], Columns]
    """Gives NAME_COLUMNS, with `name` as written and `answers` as text with commas between."""


def http_target(host: pl.Series, method: pl.Series, uri: pl.Series) -> Columns:
    """A proxy goes by the request's target, whatever its Host header says (RFC 9112, section 3.2)."""
    tunnel = pl.col("method").str.to_uppercase() == "CONNECT"
    proxied = (tunnel | pl.col("uri").str.contains(r"^[A-Za-z][A-Za-z0-9+.-]*://")).fill_null(False)
    target = pl.when(proxied & (pl.col("uri") != "-")).then(pl.col("uri").str.extract(_AUTHORITY))
    name = pl.coalesce(target, "host").str.replace(r"^(?:\[(.*)\]|([^:]*)):?\d*$", "${1}${2}")
    requests = pl.DataFrame({"host": host, "method": method, "uri": uri})
    return dict(requests.select(name=name, proxied=proxied).to_dict())


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """The records that have a name, a time and addresses, in NAME_COLUMNS."""
    name = pl.col("name")
    frame = frame.with_columns(name.str.strip_chars().str.strip_suffix(".")).filter(
        ~name.is_in(MISSING),
        name.str.len_chars() <= MAX_TEXT,
        pl.all_horizontal(pl.col("kind", "time", "src_ip", "dst_ip").is_not_null()),
    )
    if "answers" in frame.columns:
        frame = frame.with_columns(_addresses(frame["answers"]))
    absent = {
        column: pl.lit(value, NAME_COLUMNS[column])
        for column, value in _DEFAULTS.items()
        if column not in frame.columns
    }
    return frame.with_columns(name.str.to_lowercase(), **absent).select(*NAME_COLUMNS)


def _addresses(answers: pl.Series) -> pl.Series:
    """Answers also hold aliases and text. Only IPv6 has several spellings, so only it goes through Python."""
    answer = pl.element()
    lists = answers.fill_null("").str.split(",")
    found = lists.explode()
    written = found.filter(found.str.contains(r"^[0-9A-Fa-f]*:[0-9A-Fa-f:.]{1,44}$")).unique().to_list()
    address = pl.when(answer.str.contains(CANONICAL_IPV4)).then(answer)
    if written:
        canonical = {text: _address_or_none(text) for text in written}
        address = address.otherwise(answer.replace_strict(canonical, default=None, return_dtype=pl.String))  # type: ignore[assignment]
    return lists.list.eval(address).list.drop_nulls()


def _address_or_none(text: str) -> str | None:
    try:
        return canonical_address(text)
    except ValueError:
        return None
