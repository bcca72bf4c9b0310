import subprocess
import sys

# Every tenth block stays in use, so that the allocator cannot simply shrink the heap from its end.
PROGRAM = """
import psutil
from streamids import heap

blocks = [b"x" * (60_000 + size) for size in range(2000)]
blocks = blocks[9::10]
before = psutil.Process().memory_info().rss
heap.give_back()
print(before - psutil.Process().memory_info().rss)
"""


def test_freed_memory_goes_back_to_the_system():
    released = subprocess.run([sys.executable, "-c", PROGRAM], check=True, capture_output=True).stdout
    assert int(released) > 50e6
