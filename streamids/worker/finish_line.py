"""Decides when `--until-end` is done."""

from collections.abc import Sequence

from streamids.kafka.batches import Partition, partitions_of
from streamids.kafka.interruptions import interruptible
from streamids.kafka.offsets import committed_offsets, end_offsets
from streamids.kafka.settings import KafkaSettings
from streamids.worker.member import Member
from streamids.worker.session import Session


class FinishLine:
    """First the group must finish the input that was there at the start. Then the stages that read
    other stages' output must finish that."""

    def __init__(self, settings: KafkaSettings, session: Session) -> None:
        self._settings = settings
        self._ends = {False: self._find_ends(session, internal=False)}

    def is_reached(self, session: Session) -> bool:
        if not self._passed(session, internal=False):
            return False
        if True not in self._ends:
            self._ends[True] = self._find_ends(session, internal=True)
        return self._passed(session, internal=True)

    def _find_ends(self, session: Session, internal: bool) -> dict[Partition, int]:
        topics = [topic for member in _members(session, internal) for topic in member.stage.topics]
        partitions = partitions_of(topics, session.partition_counts)
        with interruptible(self._settings, "find the end of the input"):
            # A transaction of ours that has just committed may not have its markers yet.
            return end_offsets(session.admin, partitions, past_open_transactions=internal)

    def _passed(self, session: Session, internal: bool) -> bool:
        ends = self._ends[internal]
        for member in _members(session, internal):
            own = member.claims
            if not member.source.joined or not all(
                claim.is_live and claim.position >= ends.get(at, 0) for at, claim in own.items()
            ):
                return False
            session.committer.wait()
            others = [at for at in ends if at.topic in member.stage.topics and at not in own]
            with interruptible(self._settings, "see how far the other workers are"):
                committed = committed_offsets(member.source.consumer, others)
            if not all(at in committed and committed[at].offset >= ends[at] for at in others):
                return False
        return True


def _members(session: Session, internal: bool) -> Sequence[Member]:
    return [member for member in session.members if member.stage.is_internal == internal]
