"""Keeps a picture in step with Kafka.

One thread asks the broker which topics there are, and how far the workers have come. Each topic has
a thread that follows it from its end, and another that reads its history.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from confluent_kafka import Message
from confluent_kafka.admin import AdminClient

from streamids.errors import StreamidsError
from streamids.kafka.clients import check_reachable, explained, new_admin
from streamids.kafka.group import read_group
from streamids.kafka.reader import TopicReader, place_of
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.topic_ids import topic_ids
from streamids.kafka.topics import ACTIVITY
from streamids.web.feeds import FEEDS, add_all
from streamids.web.picture import Picture
from streamids.web.profile_feed import ProfileFollower
from streamids.web.threads import Threads

log = logging.getLogger(__name__)

_FOLLOWED = (*FEEDS, ACTIVITY)


@contextmanager
def following(settings: KafkaSettings, picture: Picture) -> Iterator[None]:
    picture.loading = set(_FOLLOWED)
    watcher = _Watcher(settings, picture)
    watcher.repeat("broker", watcher.check)
    try:
        yield
    finally:
        deadline = time.monotonic() + 2
        threads = [thread for each in (watcher, *watcher.followers.values()) for thread in each.stop()]
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))


class _Watcher(Threads):
    def __init__(self, settings: KafkaSettings, picture: Picture) -> None:
        super().__init__(settings, picture)
        self.followers: dict[str, Threads] = {}
        self._ids: dict[str, str | None] = {}
        self._admin: AdminClient | None = None

    def check(self) -> None:
        # A client that has failed may remember a cluster that is gone.
        admin, self._admin = self._admin, None
        if admin is None:
            check_reachable(self.settings)
            admin = new_admin(self.settings)
        with explained(self.settings, "list the topics"):
            ids = topic_ids(admin, list(map(self.settings.topic, _FOLLOWED)))
        self._check_group(admin)
        with self.picture.lock:
            for name in _FOLLOWED:
                self._follow(name, ids.get(self.settings.topic(name)))
            self.picture.missing = {
                topic for topic in map(self.settings.topic, _FOLLOWED) if topic not in ids
            }
            self.picture.heard_at = time.monotonic()
        self._admin = admin

    def _check_group(self, admin: AdminClient) -> None:
        """An account that may not see the group can still see the alerts."""
        with self.picture.lock:
            reported = {at.topic for at in self.picture.health.newest()}
        try:
            group, problem = read_group(admin, self.settings, reported), None
        except StreamidsError as error:
            group, problem = None, f"Whether detection is running is unknown. {error}"
        self.report("group", problem)
        if group:
            with self.picture.lock:
                self.picture.health.add_group(group, time.time())

    def _follow(self, name: str, topic_id: str | None) -> None:
        if name in self.followers and self._ids[name] != topic_id:
            log.warning("%s has been deleted: the page drops what it held", self.settings.topic(name))
            self.followers.pop(name).stop()
            if name == ACTIVITY:
                self.picture.profiles = ()
            else:
                FEEDS[name].forget(self.picture)
        self._ids[name] = topic_id
        if topic_id is None:
            self.picture.loading.discard(name)
        elif name not in self.followers and not self.stopped.is_set():
            self.picture.loading.add(name)
            follower = ProfileFollower if name == ACTIVITY else partial(_Follower, name=name)
            self.followers[name] = follower(self.settings, self.picture)


class _Follower(Threads):
    def __init__(self, settings: KafkaSettings, picture: Picture, name: str) -> None:
        super().__init__(settings, picture)
        self._name, self._topic = name, settings.topic(name)
        self._next: dict[int, int] = {}
        self.repeat(self._topic, self._follow)

    def _follow(self) -> None:
        with TopicReader(self.settings, self._topic) as reader:
            if not self._next:
                ends = {partition: reader.bounds(partition)[1] for partition in reader.partitions}
                self._next = dict(ends)
                self.repeat(f"the history of {self._topic}", lambda: self._read_history(ends))
            reader.seek(self._next)
            while not self.stopped.is_set():
                messages = reader.poll(0.5)
                self._add(messages)
                self._next.update((partition, offset + 1) for partition, offset in map(place_of, messages))
                self.report(self._topic, None)

    def _read_history(self, ends: dict[int, int]) -> bool:
        if any(ends.values()):
            with TopicReader(self.settings, self._topic) as reader:
                for page in FEEDS[self._name].history(reader, ends, self.picture):
                    self._add(page)
                    if self.stopped.is_set():
                        return True
        self.picture.loading.discard(self._name)
        return True

    def _add(self, messages: list[Message]) -> None:
        # A few at a time, so that the page is answered in between.
        for start in range(0, len(messages), 100):
            with self.picture.lock:
                if not self.stopped.is_set():
                    add_all(self.picture, self._name, messages[start : start + 100])
