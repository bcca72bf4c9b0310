"""How much of each log earlier runs have read.

A log is known by its first bytes, so it stays the same log when it grows, or is renamed, copied or
compressed. A log that has changed is parsed from its start, for its header, or from its checkpoint,
and as many records as were read before are dropped. That works alike for every format.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from streamids.cli.scan.checkpoint import Checkpoint
from streamids.cli.scan.growing import HEAD_BYTES, GrowingLog
from streamids.formats.file_batches import Batch, JsonBatch
from streamids.formats.records import Parsed, Records
from streamids.formats.sources import Source

MOST_LOGS = 100_000
_MOST_CHECKPOINTS = 1000


class Bookmarks:
    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {"logs": [], "unchanged": []}
        self._counts: dict[tuple[int, str], Counter[str]] = {
            (length, digest): Counter(counts) for length, digest, counts in stored["logs"]
        }
        self._checkpoints = {
            digest: Checkpoint(texts, Counter(counts))
            for digest, texts, counts in stored.get("checkpoints", ())
        }
        self._lengths = {length for length, _ in self._counts}
        self._unchanged = set(stored["unchanged"])
        self._finished: list[str] = []

    def dump(self) -> dict[str, Any]:
        logs = [[*head, dict(counts)] for head, counts in self._counts.items()]
        checkpoints = [[digest, each.texts, dict(each.counts)] for digest, each in self._checkpoints.items()]
        return {
            "logs": logs[-MOST_LOGS:],
            "checkpoints": checkpoints[-_MOST_CHECKPOINTS:],
            "unchanged": self._finished,
        }

    def unread(self, source: Source, read: Callable[[Source], Iterator[Batch]]) -> Iterator[Parsed]:
        """For `read_files`' `through`."""
        if (stamp := _stamp(source)) in self._unchanged:
            self._finished.append(stamp)
            return
        log = GrowingLog(replace(source, live=False))
        head = log.head
        if head.startswith(b"PAR1") and source.status:
            # Parquet starts with its first column, which two files may share. It never grows.
            head = f"{source.status.st_size} ".encode() + head
        # Half-written by a compressor, it has too little to be known by.
        if log.is_fresh and log.is_cut_off and len(head) < HEAD_BYTES:
            return
        digest = hashlib.sha256(head).hexdigest()
        start = self._checkpoints.pop(digest, Checkpoint())
        before, seen, texts, checkpoint = self._read_before(head), start.counts, start.texts, start
        for batch in start.batches_after(read(log.source)):
            if isinstance(batch, JsonBatch):
                # Before the last batch, whose last record may be cut short.
                checkpoint, texts = Checkpoint(texts, seen), texts + len(batch.texts.values)
            parsed = batch.parse()
            yield _without(parsed, before - seen)
            seen = seen + _count(parsed)
        if checkpoint.texts:
            self._checkpoints[digest] = checkpoint
        if seen:
            key = len(head), digest
            self._counts.pop(key, None)
            self._counts[key] = before | seen
            self._lengths.add(len(head))
        if log.is_unfinished:
            yield Parsed(
                notes=(f"{source.name}: its end is still being written, and is left for the next run",)
            )
        elif seen and stamp:
            self._finished.append(stamp)

    def _read_before(self, head: bytes) -> Counter[str]:
        """A log that was short then is known by all that it held."""
        digest, hashed, counts = hashlib.sha256(), 0, Counter[str]()
        for length in sorted(length for length in self._lengths if length <= len(head)):
            digest.update(head[hashed:length])
            hashed = length
            counts |= self._counts.get((length, digest.hexdigest()), Counter())
        return counts


def _stamp(source: Source) -> str:
    status = source.status
    return f"{source.name!a} {status.st_ino} {status.st_size} {status.st_mtime_ns}" if status else ""


def _count(parsed: Parsed) -> Counter[str]:
    return Counter(
        flows=sum(records.frame.height for records in parsed.records),
        rejects=len(parsed.rejects),
        skipped=parsed.skipped,
        names=0 if parsed.names is None else parsed.names.height,
        open_connections=0 if parsed.open_connections is None else parsed.open_connections.height,
    )


def _without(parsed: Parsed, first: Counter[str]) -> Parsed:
    """Less the first so many of each kind."""

    def rest(frame: pl.DataFrame | None, kind: str) -> pl.DataFrame | None:
        return None if frame is None or frame.height <= first[kind] else frame.slice(first[kind])

    records = parsed.records
    if records and first["flows"]:
        places = np.sort(np.concatenate([each.frame["index"].to_numpy() for each in records]))
        is_new = pl.col("index") > int(places[: first["flows"]][-1])
        records = [Records(each.layout, each.frame.filter(is_new)) for each in records]
    return replace(
        parsed,
        records=[each for each in records if each.frame.height],
        rejects=parsed.rejects[first["rejects"] :],
        skipped=max(parsed.skipped - first["skipped"], 0),
        names=rest(parsed.names, "names"),
        open_connections=rest(parsed.open_connections, "open_connections"),
    )
