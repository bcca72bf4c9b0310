"""Defaults for the libraries under a command. They are read at import, so they are set first."""

import atexit
import gc
import os


def configure() -> None:
    """A variable that the user has set is left alone."""
    defaults = {
        # The models are too small to gain from an accelerator, and looking for one takes time.
        "JAX_PLATFORMS": "cpu",
        # Every result is awaited at once, so handing work to another thread only costs.
        "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",
        # Extra threads only spin on products this small.
        "OPENBLAS_NUM_THREADS": "1",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)
    # Imports and batches of messages make many objects and few cycles.
    gc.set_threshold(700_000, 2, 2)
    # On its way out, Python would search them all for cycles, several times.
    atexit.register(gc.freeze)
