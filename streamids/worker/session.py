"""One connection to Kafka, from joining the groups to the first failure.

Nothing is ever rolled back in memory. After a failure the session is closed, and the next one
starts from what Kafka has committed, just as it would after a crash. Only if the input itself
has been deleted does a task outlive its session.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from streamids import heap
from streamids.kafka.clients import new_admin
from streamids.kafka.interruptions import InterruptionError, interruptible
from streamids.kafka.outbox import Outbox
from streamids.kafka.source import Polled
from streamids.kafka.topic_ids import TopicWatch, check_topic_ids
from streamids.kafka.topics import FLOWS, PLANS, partition_counts
from streamids.kafka.transactions import Committer
from streamids.worker.commit_group import CommitGroup
from streamids.worker.member import Member
from streamids.worker.settings import WorkerSettings
from streamids.worker.stage import Stage
from streamids.worker.status import SetAside, WorkerStatus

# With no flows to gather, a poll returns as soon as one comes, or after this long.
_IDLE_SECONDS = 0.125
_LATER_MESSAGES = 30_000


class InputGoneError(InterruptionError):
    """Whoever deleted the topic may be about to create it again."""


class Session:
    def __init__(
        self,
        settings: WorkerSettings,
        stages: Sequence[Stage],
        status: WorkerStatus,
        transactional_id: str,
        cleanup: ExitStack,
    ) -> None:
        """The first stage commits on its own, so that no verdict waits for the later ones."""
        self._settings, self._status = settings, status
        with interruptible(settings.kafka, "list the topics"):
            self.partition_counts = partition_counts(settings.kafka)
        own = (settings.kafka.topic(name) for name in PLANS if name != FLOWS)
        self.admin = new_admin(settings.kafka)
        inputs = [topic for stage in stages for topic in stage.topics]
        with interruptible(settings.kafka, "identify the topics"):
            self._watch = TopicWatch(settings.kafka, inputs)
        ids = self.topic_ids = self._watch.ids
        if missing := ({*own, *inputs} - self.partition_counts.keys()) | ({*inputs} - ids.keys()):
            kind = InputGoneError if missing <= {*settings.input_topics} else InterruptionError
            raise kind(f"The topic {min(missing)} is gone, or this account may not see it")
        status.set_aside = {
            at: kept for at, kept in status.set_aside.items() if kept.topic_id != ids[at.topic]
        }
        internal = {topic for stage in stages if stage.is_internal for topic in stage.topics}
        new_outbox = partial(Outbox, self.partition_counts, internal)

        def open_group(stages: Sequence[Stage], name: str) -> CommitGroup:
            # Input is committed only if it came from the very topics that the session began with.
            read = {topic: ids[topic] for stage in stages for topic in stage.topics}
            check = partial(check_topic_ids, self.admin, read, settings.transaction_timeout)
            consumers = cleanup.enter_context(ExitStack())
            committer = Committer(settings.kafka, name, settings.transaction_timeout, check)
            # Closed first: a transaction in flight still uses the consumers.
            cleanup.callback(committer.close)
            group = CommitGroup(committer, new_outbox, status)
            for stage in stages:
                group.members.append(
                    Member(settings, stage, status, self.admin, self.partition_counts, ids, group.transaction)
                )
                consumers.callback(group.members[-1].source.close)
            return group

        self.later = open_group(stages[1:], f"{transactional_id}.later")
        # Opened last, so that its partitions are the first to be handed over.
        self.detection = open_group(stages[:1], transactional_id)
        self.members = self.detection.members + self.later.members
        self._had_backlog = False

    @property
    def is_behind(self) -> bool:
        return self._flows_waiting() > self._settings.batch_records

    def poll_flows(self, *, is_patient: bool) -> list[Polled]:
        settings = self._settings
        try:
            with interruptible(settings.kafka, "identify the topics"):
                self._watch.check()
            polled = self.detection.poll(
                settings.batch_records, settings.commit_interval, _IDLE_SECONDS * is_patient
            )
        except InterruptionError:
            self._set_tasks_aside()
            raise
        self._show_progress()
        self._free_backlog()
        return polled

    def poll_later(self, interval: float) -> list[Polled]:
        polled = self.later.poll(_LATER_MESSAGES, interval)
        self._show_progress()
        return polled

    def wait_for_commits(self) -> None:
        """Only while neither group is at work on another thread."""
        self.detection.committer.wait()
        self.later.committer.wait()

    def _flows_waiting(self) -> int:
        return self._status.lag(self.members[0].stage.name)

    def _free_backlog(self) -> None:
        """A search of the profiles follows a backlog, and Polars cannot use what the backlog freed."""
        if self.is_behind:
            self._had_backlog = True
        elif self._had_backlog and not self._flows_waiting():
            self._had_backlog = False
            heap.give_back()

    def _show_progress(self) -> None:
        self._status.last_progress = min(self.detection.polled_at, self.later.polled_at)
        self._status.ready = all(member.source.joined for member in self.members)

    def _set_tasks_aside(self) -> None:
        for at, state in self.members[0].held.items():
            if state.position == self.detection.confirmed.get(at):
                self._status.set_aside[at] = SetAside(state.task, self.topic_ids[at.topic], state.position)
