"""Unusable input as it is published."""

import base64
from typing import Any

from streamids.formats.records import Reject
from streamids.pipeline.verdicts import Position

# In base64 this still fits Kafka's default limit of 1 MB. The position leads to the rest.
KEPT_BYTES = 600_000
KEPT_CAUSE = 1000


def reject_message(
    reject: Reject, topic: str, partition: int, offset: int, part: int | None = None
) -> dict[str, Any]:
    raw = reject.raw
    return {
        "id": Position(topic, partition, offset, part).id,
        "topic": topic,
        "partition": partition,
        "offset": offset,
        "cause": reject.cause[:KEPT_CAUSE].encode(errors="replace").decode(),
        "size": None if raw is None else len(raw),
        "truncated": raw is not None and len(raw) > KEPT_BYTES,
        "bytes": None if raw is None else base64.b64encode(raw[:KEPT_BYTES]).decode(),
    }
