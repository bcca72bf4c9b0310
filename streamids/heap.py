"""Settings for glibc's allocator, whose defaults suit neither large batches nor many threads."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_between_batches() -> None:
    """It returns a batch's arrays to the system, and the next batch pays a page fault for each 4 kB."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def share_between_threads() -> None:
    """It gives threads heaps of their own, each as large as its busiest moment. Kafka has many threads."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Compiling leaves over a hundred megabytes free, in a heap that Python and Polars do not use."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
