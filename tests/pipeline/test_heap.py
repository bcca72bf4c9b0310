import os
import subprocess
import sys

# Every tenth block stays in use, so that the allocator cannot simply shrink the heap from its end.
TRIMMED = """
import psutil
from streamids import heap

blocks = [b"x" * (60_000 + size) for size in range(2000)]
blocks = blocks[9::10]
before = psutil.Process().memory_info().rss
heap.give_back()
print(before - psutil.Process().memory_info().rss)
"""


def test_freed_memory_goes_back_to_the_system():
    released = subprocess.run([sys.executable, "-c", TRIMMED], check=True, capture_output=True).stdout
    assert int(released) > 50e6


THREADED = """
import ctypes, sys, threading
from streamids import heap

if sys.argv[1] == "shared":
    heap.share_between_threads()
thread = threading.Thread(target=lambda: b"x" * (10_000 + len(sys.argv)))
thread.start()
thread.join()
ctypes.CDLL(None).malloc_stats()
"""


def test_threads_share_one_arena():
    def arenas(how):
        run = subprocess.run(
            [sys.executable, "-c", THREADED, how],
            check=True,
            capture_output=True,
            env={"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        return run.stderr.count(b"Arena ")

    assert arenas("shared") == 1 < arenas("default")


POLARS_OPTIONS = """
import os
from streamids import heap

os.environ["_RJEM_MALLOC_CONF"] = "dirty_decay_ms:500,stats_print:true,stats_print_opts:mdablxe"
heap.share_between_threads()
import polars
"""


def test_polars_allocator_takes_our_options_over_inherited_ones():
    report = subprocess.run([sys.executable, "-c", POLARS_OPTIONS], check=True, capture_output=True).stderr
    assert b"opt.narenas: 1\n" in report
    assert b"opt.dirty_decay_ms: 200 " in report
