"""Less memory from glibc's allocator in a worker. docs/performance.md says what each call saves."""

import ctypes
import platform

_M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_between_threads() -> None:
    """By default each of librdkafka's many threads gets an arena, which stays at its peak size."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Compiling leaves much free memory in glibc's heap, which Python and Polars do not reuse."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
