"""The steps that a task has taken since its snapshot, such as learning labels."""

from collections import deque
from collections.abc import Iterable

from streamids.kafka.offsets import Step
from streamids.worker.stage import TakesSteps, Task

# They are kept in an offset's metadata, which a broker limits to 4,096 bytes by default.
_MOST = 64


class Steps:
    def __init__(self, task: Task, committed: Iterable[Step]) -> None:
        self._task = task if isinstance(task, TakesSteps) else None
        self.taken = tuple(committed) if self._task else ()
        self._to_repeat = deque(self.taken)

    @property
    def next_to_repeat(self) -> int | None:
        """Its position."""
        return self._to_repeat[0].position if self._to_repeat else None

    def repeat(self, position: int) -> bool:
        """Repeat those that an earlier owner took up to here. Return whether a snapshot is needed."""
        needs_snapshot = False
        while self._task and self._to_repeat and self._to_repeat[0].position <= position:
            needs_snapshot |= self._task.repeat_step(self._to_repeat.popleft().mark)
        return needs_snapshot

    def note(self, position: int) -> bool:
        """Call it after a tick. Return whether that took a step."""
        if not self._task or self._task.last_step is None:
            return False
        self.taken += (Step(position, self._task.last_step),)
        return True

    @property
    def are_too_many(self) -> bool:
        return len(self.taken) > _MOST
