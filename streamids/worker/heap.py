"""Keeps glibc's allocator from holding memory that the worker no longer uses."""

import ctypes
import platform

_M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_between_threads() -> None:
    """It gives threads heaps of their own, each as large as its busiest moment. Kafka has many threads."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Compiling leaves over a hundred megabytes free, in a heap that Python and Polars do not use."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
