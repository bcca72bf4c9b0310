"""Verdicts as they are published."""

import io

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


def verdict_text(verdicts: pl.DataFrame) -> bytes:
    """JSON lines."""
    if verdicts.is_empty():
        return b""
    prefix = verdict_id(verdicts["topic"][0], verdicts["partition"][0], 0)[:-1]
    published = ("topic", "partition", "offset", "score", "threshold", "anomaly", "warming_up", "sensor_id")
    columns = [
        (prefix + verdicts["offset"].cast(pl.String)).alias("id"),
        *(verdicts[name] for name in published),
        verdicts["likely_class"].alias("attack_class"),
    ]
    text = io.BytesIO()
    pl.DataFrame(columns).write_ndjson(text)
    return text.getvalue()


def verdict_lines(verdicts: pl.DataFrame) -> list[bytes]:
    return verdict_text(verdicts).split(b"\n")[:-1]
