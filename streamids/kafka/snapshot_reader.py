"""Finds snapshots on the state topic."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from typing import Self

from confluent_kafka import Message

from streamids.kafka.batches import Partition
from streamids.kafka.reader import BRIEF, TopicReader
from streamids.kafka.segments import read_segments
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshots import (
    Bookmark,
    Manifest,
    Saved,
    UnusableSnapshotError,
    join_parts,
    read_manifest,
    snapshot_key,
)
from streamids.kafka.topics import STATE

_MANIFEST_KEY = re.compile(rb"(\w+)/([\w.-]+)/(\d+)/(\d+)")
# Whoever knows an offset and a checksum need not wait for other workers' open transactions.
_DIRECT = {"isolation.level": "read_uncommitted", **BRIEF}


class SnapshotReader:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._direct: TopicReader | None = None
        self._index: dict[tuple[str, Partition], dict[int, Message]] | None = None

    def manifests(self) -> list[Manifest]:
        """Every readable manifest, oldest first for each partition."""
        return [manifest for stage, source in sorted(self._scan()) for manifest in self.of(stage, source)]

    def of(self, stage: str, source: Partition) -> list[Manifest]:
        """One partition's readable manifests, oldest first."""
        found = []
        for _, message in sorted(self._scan()[stage, source].items()):
            with suppress(UnusableSnapshotError):
                found.append(read_manifest(message))
        return found

    def find(self, stage: str, source: Partition, bookmark: Bookmark | None) -> Manifest | None:
        """The manifest that the bookmark names. Without one, the newest, if there is any."""
        if bookmark is None:
            candidates = self._scan()[stage, source]
            return read_manifest(candidates[max(candidates)]) if candidates else None
        message = next(self._from(bookmark), None)
        key = snapshot_key(stage, source, bookmark.serial).encode()
        if message is None or (message.key(), message.offset()) != (key, bookmark.state_offset):
            # Offsets change when a topic is copied to another cluster.
            message = self._scan()[stage, source].get(bookmark.serial)
        if message is None:
            raise UnusableSnapshotError(
                f"snapshot {bookmark.serial}, which the committed offset names, is missing from "
                f"{self._settings.topic(STATE)} (that topic has {len(self.of(stage, source))} others for it)"
            )
        return read_manifest(message)

    def read(self, manifest: Manifest, known: Mapping[str, bytes] | None = None) -> Saved:
        """Segments that are `known` from an earlier snapshot are not read again."""
        blob, known = join_parts(manifest, self._from(manifest.bookmark)), known or {}
        own = [segment for segment in manifest.segments if segment.last == manifest.serial]
        unknown = [segment for segment in own if segment.name not in known]
        whole_partition = self._from(replace(manifest.bookmark, state_offset=0))
        found = {**known, **read_segments(manifest.stage, manifest.source, unknown, whole_partition)}
        return Saved(blob, manifest.notes, {segment.name: found[segment.name] for segment in own})

    def close(self) -> None:
        if self._direct:
            self._direct.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _from(self, bookmark: Bookmark) -> Iterator[Message]:
        self._direct = self._direct or TopicReader(self._settings, self._settings.topic(STATE), _DIRECT)
        if bookmark.state_offset >= 0 and bookmark.state_partition in self._direct.partitions:
            self._direct.seek({bookmark.state_partition: bookmark.state_offset})
            yield from self._direct.to_end()

    def _scan(self) -> dict[tuple[str, Partition], dict[int, Message]]:
        """Read the whole topic, once, keeping only the committed manifests."""
        if self._index is None:
            index: dict[tuple[str, Partition], dict[int, Message]] = defaultdict(dict)
            with closing(TopicReader(self._settings, self._settings.topic(STATE), BRIEF)) as reader:
                for message in reader.to_end():
                    if match := _MANIFEST_KEY.fullmatch(message.key() or b""):
                        stage, topic, number, serial = map(bytes.decode, match.groups())
                        serials = index[stage, Partition(topic, int(number))]
                        serials[int(serial)] = message
                        if message.value() is None:
                            del serials[int(serial)]
            self._index = index
        return self._index
