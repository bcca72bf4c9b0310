"""What passes between the transaction loop and the agents."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar, TypeVarTuple

from streamids.kafka.batches import Batch
from streamids.kafka.outbox import Outbox

StageTask = TypeVar("StageTask")
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


@dataclass(frozen=True)
class Delivery(Generic[StageTask]):
    """A batch on an agent's channel. The end of a `with` block acknowledges it, or hands the block's
    exception to the transaction loop, which then commits nothing.

    After a crash, the input since the last snapshot is delivered again, with an outbox that is thrown
    away. So a task's new state must follow from its old state and the batch.
    """

    task: StageTask
    batch: Batch
    outbox: Outbox
    done: Future[None] = field(default_factory=Future)

    def __enter__(self) -> tuple[StageTask, Batch, Outbox]:
        return self.task, self.batch, self.outbox

    def __exit__(self, _kind: object, failure: BaseException | None, _traceback: object) -> bool:
        if failure is None:
            self.done.set_result(None)
        elif isinstance(failure, Exception):
            self.done.set_exception(failure)
        return isinstance(failure, Exception)


class WorkThread:
    """Kafka and the models block. On a thread of their own, they leave the event loop free."""

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)

    async def run(self, call: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, call, *arguments)
