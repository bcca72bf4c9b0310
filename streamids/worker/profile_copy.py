"""The profile stage's store, rebuilt in another process from its snapshot and its input."""

import logging
from collections.abc import Mapping
from contextlib import suppress

from streamids.kafka.batches import Partition
from streamids.kafka.reader import BRIEF, TopicReader, place_of
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import UnusableSnapshotError
from streamids.kafka.topics import ACTIVITY
from streamids.pipeline import snapshot
from streamids.profiles.activity import decode
from streamids.profiles.settings import ProfileSettings
from streamids.profiles.store import Profiles
from streamids.worker.profile import PROFILE

log = logging.getLogger(__name__)

# Further behind than this many messages, a newer snapshot is the shorter way.
_FAR_BEHIND = 2000


class ProfileCopy:
    def __init__(self, settings: KafkaSettings) -> None:
        self.profiles = Profiles(ProfileSettings())
        self._settings, self._source = settings, Partition(settings.topic(ACTIVITY), 0)
        self._next: int | None = None
        self._segments: Mapping[str, bytes] = {}

    def open(self) -> TopicReader:
        return TopicReader(self._settings, self._source.topic, BRIEF)

    def catch_up(self, reader: TopicReader) -> bool:
        """Return whether anything was new."""
        before, (first, end) = self._next, reader.bounds(0)
        if before is None or before < first or end - before > _FAR_BEHIND:
            self._restore()
        if (start := max(self._next or 0, first)) < end:
            reader.seek({0: start})
            for message in reader.to_end({0: end}):
                with suppress(ValueError):  # the worker logs it
                    self.profiles.add(decode(message.value() or b""))
                if self.profiles.needs_trimming:
                    self.profiles.trim()
                self._next = place_of(message)[1] + 1
            reader.rest()
        self._next = max(start, end)
        return self._next != before

    def _restore(self) -> None:
        try:
            with SnapshotReader(self._settings) as snapshots:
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
        profiles = Profiles(ProfileSettings(**budget))
        profiles.restore(snapshot.decode(saved.blob)["profiles"], saved.segments)
        self.profiles, self._segments, self._next = profiles, saved.segments, manifest.offset
