import subprocess
import sys

import pytest

PROGRAM = """
import asyncio, ctypes, sys
from streamids.worker.watchdog import exit_if_frozen

def wait_in_c():
    getattr(ctypes, sys.argv[1])(None).sleep(5)

async def main():
    watchdog = asyncio.create_task(exit_if_frozen(3))
    await asyncio.sleep(0)
    await asyncio.to_thread(wait_in_c)

asyncio.run(main())
"""


@pytest.mark.slow
@pytest.mark.parametrize(("library", "holds_lock"), [("PyDLL", True), ("CDLL", False)])
def test_only_a_call_that_keeps_pythons_lock_ends_the_process(library, holds_lock):
    done = subprocess.run([sys.executable, "-c", PROGRAM, library], capture_output=True, text=True)
    assert (done.returncode, "wait_in_c" in done.stderr) == (int(holds_lock), holds_lock)
