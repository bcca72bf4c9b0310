"""What a peer's name and prevalence add to suspicion. Several findings share it."""

from math import log2

import polars as pl

from streamids.findings.words import counted

CONVERSATION = ["client", "peer", "port", "protocol"]
# A peer that at most this many hosts reach is rare.
RARE = 3

# A popular name lowers suspicion and never clears it: popular services carry attacks too.
_POINTS = {"borrowed": 25, "obscure": 22, "unresolved": 20, "unknown": 0, "unconfirmed": -5, "popular": -25}
_REMARKS = {
    "borrowed": "it claims a popular name, for which DNS never gave that address",
    "obscure": "the domain is not a popular one",
    "unresolved": "DNS never gave that address",
    "unknown": "no name is logged for it",
    "unconfirmed": "it claims a popular name, which no logged DNS confirms",
    "popular": "the domain is a popular one",
}

# The least suspicious of a conversation's standings, as a few of its names may have gone unlogged.
STANDING = pl.col("standing").get(pl.col("standing").replace_strict(_POINTS, default=0).arg_min())


def peer_points(standing: str, hosts: int) -> float:
    return _POINTS[standing] - (6 if hosts <= RARE else 12) * log2(hosts)


def is_named(standing: str) -> bool:
    """Whether names, or their absence, speak against the peer."""
    return _POINTS[standing] > 0


def peer_remark(standing: str, hosts: int) -> str:
    others = "no other host" if hosts == 1 else counted(hosts - 1, "other host")
    return f"{_REMARKS[standing]}, and {others} reached it"


def rows_of(rows: pl.DataFrame, chosen: pl.DataFrame, keys: list[str]) -> list[pl.DataFrame]:
    """For each chosen row, the rows that share its keys."""
    if chosen.is_empty():
        return []
    numbered = chosen.select(keys).with_row_index("chosen")
    parts = rows.join(numbered, keys).partition_by("chosen", as_dict=True, include_key=False)
    return [parts.get((place,), rows.clear()) for place in range(chosen.height)]
