"""Verdicts as they are published."""

import re
from fractions import Fraction
from typing import NamedTuple, Self

import polars as pl

from streamids.formats.limits import MAX_RECORDS

_ID = re.compile(r"([^:]+):([0-9]{1,18}):([0-9]{1,18})(?::([0-9]{1,5}))?")


class Position(NamedTuple):
    """Where a record is in the input. Only a message that holds several records has parts."""

    topic: str
    partition: int
    offset: int
    part: int | None = None

    @property
    def id(self) -> str:
        return ":".join(str(each) for each in self if each is not None)

    @property
    def order(self) -> int | Fraction:
        """Rises along a partition, record by record."""
        return self.offset if self.part is None else self.offset + Fraction(self.part + 1, MAX_RECORDS + 1)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """
        >>> Position.parse("streamids.flows:3:120:7")
        Position(topic='streamids.flows', partition=3, offset=120, part=7)
        """
        found = _ID.fullmatch(text)
        return found and cls(found[1], int(found[2]), int(found[3]), int(found[4]) if found[4] else None)


def verdict_lines(verdicts: pl.DataFrame) -> list[bytes]:
    """A JSON object for each verdict of one partition."""
    if verdicts.is_empty():
        return []
    source = pl.lit(f"{verdicts['topic'][0]}:{verdicts['partition'][0]}")
    numbers = ["offset"] if verdicts["part"].null_count() == verdicts.height else ["offset", "part"]
    verdict = pl.struct(
        pl.concat_str(source, *numbers, separator=":", ignore_nulls=True).alias("id"),
        *("topic", "partition", "offset", "score", "threshold", "anomaly", "warming_up", "sensor_id"),
        attack_class="likely_class",
    )
    return verdicts.select_seq(verdict.struct.json_encode().cast(pl.Binary)).to_series().to_list()


def verdict_text(verdicts: pl.DataFrame) -> bytes:
    return b"\n".join([*verdict_lines(verdicts), b""])
