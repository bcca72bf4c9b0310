"""Stages of a run over files, each on a thread of its own. Polars, NumPy and XLA release the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def overlapped(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Generator[Result, None, None]:
    """`map`, with `work` on one other thread while the caller fetches up to `ahead` more items.

    All input and output stay on the caller's thread, so Ctrl-C waits for one item at most.
    Close the generator to stop the thread.
    """
    thread = ThreadPoolExecutor(1)
    pending: deque[Future[Result]] = deque()
    try:
        for future in _submitted(thread, work, items):
            pending.append(future)
            while pending and (len(pending) > ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        thread.shutdown(cancel_futures=True)


def _submitted(
    thread: ThreadPoolExecutor, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Future[Result]]:
    """An error in fetching takes its turn, after the results of the items before it."""
    try:
        for item in items:
            yield thread.submit(work, item)
    except Exception as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed
