"""Keeps the host profiles ready, so that a host view only has to filter them."""

import time

from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topics import ACTIVITY
from streamids.web.picture import Picture
from streamids.web.threads import Threads
from streamids.worker.profiling.copy import ProfileCopy

_SHORTEST_PAUSE = 2.0
# Joining a full week takes seconds, and is given this share of the time.
_SHARE_OF_TIME = 0.1


class ProfileFollower(Threads):
    def __init__(self, settings: KafkaSettings, picture: Picture) -> None:
        super().__init__(settings, picture)
        self._copy, self._subject = ProfileCopy(settings), "the host profiles"
        self.repeat(self._subject, self._follow)

    def _follow(self) -> None:
        is_first = True
        with self._copy.open() as reader:
            while not self.stopped.is_set():
                pause = _SHORTEST_PAUSE
                if self._copy.catch_up(reader) or is_first:
                    started = time.monotonic()
                    profiles = list(self._copy.profiles.by_site())
                    for profile in profiles:
                        _ = profile.lookups  # worked out now, and not for the first view
                    pause = max(pause, (time.monotonic() - started) / _SHARE_OF_TIME)
                    with self.picture.lock:
                        if not self.stopped.is_set():
                            self.picture.profiles = profiles
                            self.picture.loading.discard(ACTIVITY)
                is_first = False
                self.report(self._subject, None)
                self.stopped.wait(pause)
