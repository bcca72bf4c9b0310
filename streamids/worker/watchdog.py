"""Ends a worker whose interpreter has stopped, so that its supervisor can start another."""

import asyncio
import faulthandler

# Far longer than any call that holds Python's lock and does return.
FROZEN_SECONDS = 300.0


async def exit_if_frozen(seconds: float = FROZEN_SECONDS) -> None:
    """Some Kafka calls wait while they hold Python's lock, and no signal handler or timer then runs.

    faulthandler needs no lock. It prints every thread's stack, and exits with 1.
    """
    while True:
        faulthandler.dump_traceback_later(seconds, exit=True)
        await asyncio.sleep(seconds / 10)
