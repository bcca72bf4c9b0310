"""Less memory from a worker's allocators. docs/performance.md says what each call saves."""

import ctypes
import os
import platform

_M_ARENA_MAX = -8
# Polars has an allocator of its own, which by default keeps all that a search frees for over a second.
_JEMALLOC, _JEMALLOC_OPTIONS = "_RJEM_MALLOC_CONF", "narenas:1,dirty_decay_ms:200,muzzy_decay_ms:0"
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_between_threads() -> None:
    """By default each thread gets an arena, which stays at its peak size. Call it before importing Polars."""
    # Ours go last, to win: a parent process that uses Polars hands down Polars' own options.
    os.environ[_JEMALLOC] = ",".join(filter(None, [os.environ.get(_JEMALLOC), _JEMALLOC_OPTIONS]))
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Compiling leaves much free memory in glibc's heap, which Python and Polars do not reuse."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
