"""Verdicts as they are published."""

import polars as pl


def verdict_id(topic: str, partition: int, offset: int) -> str:
    return f"{topic}:{partition}:{offset}"


def parse_verdict_id(text: str) -> tuple[str, int, int] | None:
    """
    >>> parse_verdict_id("streamids.flows:3:120")
    ('streamids.flows', 3, 120)
    """
    topic, *numbers = text.rsplit(":", 2)
    if len(numbers) != 2 or not all(part.isascii() and part.isdigit() and len(part) < 19 for part in numbers):
        return None
    return topic, int(numbers[0]), int(numbers[1])


def verdict_lines(verdicts: pl.DataFrame) -> list[bytes]:
    """A JSON object for each verdict of one partition."""
    if verdicts.is_empty():
        return []
    prefix = verdict_id(verdicts["topic"][0], verdicts["partition"][0], 0)[:-1]
    verdict = pl.struct(
        pl.concat_str(pl.lit(prefix), "offset").alias("id"),
        *("topic", "partition", "offset", "score", "threshold", "anomaly", "warming_up", "sensor_id"),
        attack_class="likely_class",
    )
    return verdicts.select_seq(verdict.struct.json_encode().cast(pl.Binary)).to_series().to_list()


def verdict_text(verdicts: pl.DataFrame) -> bytes:
    return b"\n".join([*verdict_lines(verdicts), b""])
