"""The process's CPU time, less what JAX spends on compiling.

That is paid once, by whichever detector first needs a function, so it says nothing of a detector's cost.
"""

import time

import jax.monitoring

_COMPILING = "/jax/core/compile/"


class _Clock:
    """JAX reports a scalar as each step of compiling begins, and a duration as it ends. Steps nest."""

    def __init__(self) -> None:
        self._depth, self._compiling = 0, 0.0
        jax.monitoring.register_scalar_listener(self._begin)
        jax.monitoring.register_event_duration_secs_listener(self._end)

    def __call__(self) -> float:
        return time.process_time() - self._compiling

    def _begin(self, event: str, value: float, **_: object) -> None:
        if event.startswith(_COMPILING):
            if not self._depth:
                self._compiling -= time.process_time()
            self._depth += 1

    def _end(self, event: str, duration_secs: float, **_: object) -> None:
        if event.startswith(_COMPILING):
            self._depth -= 1
            if not self._depth:
                self._compiling += time.process_time()


cpu_seconds = _Clock()
