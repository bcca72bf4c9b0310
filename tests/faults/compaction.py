"""Makes the state topic compact all through a run, and shows from its log that it did."""

import re
from collections import defaultdict

SHORT_SEGMENTS = {"segment.ms": "10000", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "300000"}
_MANIFEST_KEY = re.compile(rb"(\w+/[^/]+/\d+)/(\d+)")


def compacted_snapshots(deployment):
    """How many were committed, and are no longer in the log. Each partition numbers its own from 1."""
    serials = defaultdict(set)
    for message in deployment.messages("state"):
        if message.value() and (manifest := _MANIFEST_KEY.fullmatch(message.key())):
            serials[manifest[1]].add(int(manifest[2]))
    return sum(max(present) - len(present) for present in serials.values())
