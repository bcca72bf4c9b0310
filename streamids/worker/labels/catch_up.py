"""Labels given while no worker ran are learnt before the flows that piled up meanwhile are scored."""

import time
from collections.abc import Callable

from streamids.kafka.batches import Partition
from streamids.kafka.interruptions import interruptible
from streamids.kafka.offsets import committed_offsets, end_offsets, first_offsets
from streamids.kafka.settings import KafkaSettings
from streamids.worker.control.client import LABEL
from streamids.worker.session import Session

_LONGEST_SECONDS = 10.0


class LabelCatchUp:
    def __init__(self, settings: KafkaSettings, session: Session, catch_up: Callable[[], None]) -> None:
        """`catch_up` brings the control log up to date."""
        self._session, self._catch_up = session, catch_up
        self._member = next(member for member in session.members if member.stage.name == LABEL)
        (topic,) = self._member.stage.topics
        partitions = [Partition(topic, number) for number in range(session.partition_counts[topic])]
        with interruptible(settings, "look for new labels"):
            starts = first_offsets(session.admin, partitions)
            ends = end_offsets(session.admin, partitions, past_open_transactions=False)
            used = [at for at in partitions if starts[at] < ends[at]]
            for at, committed in committed_offsets(self._member.source.consumer, used).items():
                starts[at] = committed.offset
        self._backlog = {at: (starts[at], ends[at]) for at in used if starts[at] < ends[at]}
        self._deadline = time.monotonic() + _LONGEST_SECONDS

    def holds_flows(self) -> bool:
        """Call it between transactions. Once false, it stays so."""
        if not self._backlog:
            return False
        if time.monotonic() < self._deadline and not all(map(self._is_done, self._backlog)):
            return True
        self._backlog = {}
        self._session.wait_for_commits()
        self._catch_up()
        return False

    def _is_done(self, at: Partition) -> bool:
        if (state := self._member.held.get(at)) is None:
            return self._member.source.joined  # another worker has it, so the deployment was running
        (start, end), progress = self._backlog[at], state.status.task
        return state.position >= end and progress.get("read_to", 0) > start and not progress["unread"]
