"""The profile stage's stores, rebuilt in another process from their snapshots and their input."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from streamids.kafka.batches import Partition, split
from streamids.kafka.joining import joined
from streamids.kafka.reader import BRIEF, TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import UnusableSnapshotError
from streamids.kafka.topics import ACTIVITY
from streamids.pipeline import snapshot
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.store import Profiles
from streamids.worker.control.client import PROFILE
from streamids.worker.profiling.messages import Handover, Message, decode
from streamids.worker.profiling.partition import ProfilePartition

log = logging.getLogger(__name__)

# Further behind than this many messages, a newer snapshot is the shorter way.
_FAR_BEHIND = 2000
_PAGE = 50


class ProfileCopy:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings, self._topic = settings, settings.topic(ACTIVITY)
        self._parts: list[_PartitionCopy] = []

    @property
    def profiles(self) -> Profiles:
        """Of all hosts: a host's view also shows who calls it, and who shares its peers."""
        whole, *others = (part.held.profiles.copy() for part in self._parts)
        whole.others = None
        for other in others:
            whole.absorb(other)
        return whole

    def open(self) -> TopicReader:
        return TopicReader(self._settings, self._topic, BRIEF)

    def catch_up(self, reader: TopicReader) -> bool:
        """Return whether anything was new."""
        added = reader.refresh_partitions()[len(self._parts) :]
        self._parts += [_PartitionCopy(self._settings, Partition(self._topic, number)) for number in added]
        with SnapshotReader(self._settings) as snapshots:
            changed = [part.catch_up(reader, snapshots) for part in self._parts]
        return any(changed)


class _PartitionCopy:
    def __init__(self, settings: KafkaSettings, source: Partition) -> None:
        self.held = ProfilePartition(Profiles(ProfileSettings()), source.number, 1)
        self._settings, self._source = settings, source
        self._next: int | None = None
        self._segments: Mapping[str, bytes] = {}

    def catch_up(self, reader: TopicReader, snapshots: SnapshotReader) -> bool:
        number = self._source.number
        before, (first, end) = self._next, reader.bounds(number)
        if before is None or before < first or end - before > _FAR_BEHIND:
            self._restore(snapshots)
        has_news = self._next != before
        if (start := max(self._next or 0, first)) < end:
            reader.seek({number: start})
            messages = reader.to_end({number: end})
            while page := list(islice(messages, _PAGE)):
                (batch,) = split(page, (self._source.topic,))
                for value in joined(self._settings, batch).values:
                    with suppress(ValueError):  # the worker logs it
                        has_news |= self._take(decode(value or b""))
                self._next = int(batch.offsets[-1]) + 1
            reader.rest()
        self._next = max(start, end)
        return has_news

    def _take(self, message: Message) -> bool:
        """Return whether rows came or went."""
        activity, forwarded = self.held.take(message)
        if activity:
            self.held.profiles.add(activity)
            if self.held.profiles.needs_trimming:
                self.held.profiles.trim()
        return bool(activity or forwarded) or isinstance(message, Handover)

    def _restore(self, snapshots: SnapshotReader) -> None:
        try:
            manifest = snapshots.find(PROFILE, self._source, None)
            if not manifest or manifest.offset < (self._next or 0):
                return
            saved = snapshots.read(manifest, self._segments)
        except UnusableSnapshotError as problem:
            log.warning(
                "Host profiles are rebuilt from %s, without their snapshot: %s", self._source, problem
            )
            return
        budget = {name: value for name, value in saved.notes.items() if name == "profile_memory"}
        held = ProfilePartition(Profiles(ProfileSettings(**budget)), self._source.number, 1)
        state = snapshot.decode(saved.blob)
        held.profiles.restore(state["profiles"], saved.segments)
        held.restore(state)
        self.held, self._segments, self._next = held, saved.segments, manifest.offset
