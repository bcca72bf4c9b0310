"""Decides when `--until-end` is done."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.interruptions import interruptible
from streamids.kafka.offsets import committed_offsets, end_offsets
from streamids.kafka.settings import KafkaSettings
from streamids.worker.member import Member
from streamids.worker.session import Session


@runtime_checkable
class WindsUp(Protocol):
    """A task that needs more than its final tick to finish, as it has to hear from others."""

    def wind_up(self) -> bool:
        """Called once its stage's input is done, and again until it returns True."""


class EndOffsets:
    """Takes the stages in order. One that reads from outside ends where its input did at the start.
    An internal one ends where its input does once the stages before it have had their final ticks."""

    def __init__(self, settings: KafkaSettings, session: Session) -> None:
        self._settings, self.topic_ids = settings, session.topic_ids
        stages = [member.stage for member in session.members]
        # So many stages come before the last internal one. The rest end together.
        self._feeders = max((index for index, stage in enumerate(stages) if stage.is_internal), default=0)
        self._ends = {
            member.stage.name: self._find_ends(session, member)
            for member in session.members
            if not member.stage.is_internal
        }
        self._passed = 0
        self.are_reached = False

    def announce(self, session: Session) -> None:
        """Have committed offsets tell the other workers which final ticks they must wait for."""
        for index, member in enumerate(session.members):
            member.announces_final_tick = self._passed <= index < self._feeders

    def advance(self, session: Session) -> Sequence[Member]:
        """The members whose final tick is due now."""
        self.are_reached = False
        for member in session.members[self._passed :]:
            if member.stage.is_internal and not self._has_all_ends(session, member):
                self._ends[member.stage.name] = self._find_ends(session, member)
            ends, own = self._ends[member.stage.name], member.held
            if not member.source.joined or not all(
                state.is_live and state.position >= ends.get(at, 0) for at, state in own.items()
            ):
                return []
            session.wait_for_commits()
            others = [at for at in ends if at not in own]
            with interruptible(self._settings, "see how far the other workers are"):
                committed = committed_offsets(member.source.consumer, others)
            if not all(at in committed and committed[at].offset >= ends[at] for at in others):
                return []
            if self._passed < self._feeders:
                if not all(state.had_final_tick for state in own.values()):
                    tasks = [state.task for state in own.values() if isinstance(state.task, WindsUp)]
                    unfinished = [task for task in tasks if not task.wind_up()]
                    return [] if unfinished else [member]
                if any(each.final_tick_follows for each in committed.values()):
                    return []
                self._passed += 1
        self.are_reached = True
        return session.members[self._feeders :]

    def _has_all_ends(self, session: Session, member: Member) -> bool:
        """The topic may have gained partitions since an earlier session found them."""
        partitions = partitions_of(member.stage.topics, session.partition_counts)
        return len(self._ends.get(member.stage.name, ())) == len(partitions)

    def _find_ends(self, session: Session, member: Member) -> dict[Partition, int]:
        partitions = partitions_of(member.stage.topics, session.partition_counts)
        with interruptible(self._settings, "find the end of the input"):
            # A transaction of ours that has just committed may not have its markers yet.
            return end_offsets(session.admin, partitions, past_open_transactions=member.stage.is_internal)
