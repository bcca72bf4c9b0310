"""What warm-up took as normal, over all partitions."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

_LISTED = 8


def warm_up_digest(metrics: Iterable[dict[str, Any]]) -> dict[str, Any] | None:
    """From one message for each partition. Each lists only its commonest, so the counts are lower bounds."""
    digests = [digest for each in metrics if (digest := each.get("alerting", {}).get("warm_up_digest"))]
    if not digests:
        return None

    def added_up(name: str) -> list[dict[str, Any]]:
        sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for row in (row for digest in digests for row in digest.get(f"{name}s", ())):
            sums[row[name]].update({count: row[count] for count in ("flows", "unanswered") if count in row})
        commonest = sorted(sums, key=lambda value: -sums[value]["flows"])[:_LISTED]
        return [{"value": value, **sums[value]} for value in commonest]

    flows = sum(digest["flows"] for digest in digests)
    return {
        "flows": flows,
        "unanswered_share": sum(digest["flows"] * digest["unanswered_share"] for digest in digests) / flows,
        **{f"{name}s": added_up(name) for name in ("source", "service", "conversation")},
    }
