"""Test-then-train over any number of chunks, in one compiled loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from streamids.compiling import compiled
from streamids.detectors.contract import CHUNK, Scores, State
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import FeatureSpace, Rows

# Chunks per call. The buffer has one shape and the trip count is data, so the loop compiles once
# and a row passes through the same machine code however the batches fall.
SPAN = 32

Result = TypeVar("Result")

_SCORE_TYPES = Scores(np.float32, np.float32, np.bool_, np.bool_, np.int32, np.bool_)  # type: ignore[arg-type]


class JittedDetector(ABC, Generic[State]):
    """Gives `run` to a detector written as two pure functions of one chunk.

    Inside `test` and `train`, the fields of `Rows` and `Scores` are JAX arrays of CHUNK rows.
    """

    large = False
    """Whether it takes hundreds of kernels: see `compiled`."""

    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        self.space = space
        self.settings = settings
        self._run_span = compiled(self._loop, space, settings, donate_first=True, large=self.large)
        self._compiled: dict[Callable[..., Any], Callable[..., Any]] = {}

    @abstractmethod
    def test(self, state: State, chunk: Any) -> tuple[Any, Any]:
        """Return the chunk's `Scores` (scalars are broadcast), and any work that `train` can reuse.

        The last chunk may be padded, so no row's result may depend on another row.
        """

    @abstractmethod
    def train(self, state: State, chunk: Any, scores: Any, work: Any) -> tuple[State, jax.Array]:
        """Learn from a whole chunk. Return the new state, and the rows whose labels are requested."""

    def run(self, state: State, rows: Rows, learn: bool = True) -> tuple[State, Scores]:
        spans = []
        for start in range(0, max(rows.size, 1), SPAN * CHUNK):
            span = rows.take(slice(start, start + SPAN * CHUNK))
            tested, trained = -(-span.size // CHUNK), span.size // CHUNK if learn else 0
            state, scores = self._run_span(state, chunked(span, SPAN), np.int32(tested), np.int32(trained))
            spans.append([np.asarray(column).ravel()[: span.size] for column in scores])
        return state, Scores._make(map(np.concatenate, zip(*spans, strict=True)))

    def in_chunks(self, function: Callable[[State, Any], Result], state: State, rows: Rows) -> Result:
        """Apply a pure function of one chunk to any number of rows, compiling it once."""
        if function not in self._compiled:
            self._compiled[function] = compiled(function, self.space, self.settings, large=self.large)
        chunks = chunked(rows, max(1, -(-rows.size // CHUNK)))
        results = [self._compiled[function](state, Rows(*chunk)) for chunk in zip(*chunks, strict=True)]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[: rows.size], *results)

    def _loop(self, state: State, chunks: Any, tested: jax.Array, trained: jax.Array) -> tuple[State, Any]:
        def step(number: jax.Array, carry: tuple[State, Any]) -> tuple[State, Any]:
            state, results = carry
            chunk = jax.tree.map(lambda column: column[number], chunks)
            scores, work = self.test(state, chunk)
            state, requested = lax.cond(
                number < trained,
                lambda state: self.train(state, chunk, scores, work),
                lambda state: (state, jnp.zeros(CHUNK, bool)),
                state,
            )
            scores = scores._replace(requested=requested)
            return state, jax.tree.map(lambda kept, new: kept.at[number].set(new), results, scores)

        results = Scores._make(jnp.zeros((SPAN, CHUNK), kind) for kind in _SCORE_TYPES)
        return lax.fori_loop(0, tested, step, (state, results))


def chunked(rows: Rows, count: int) -> Rows:
    """Pad with zeros to `count` chunks, and shape as [count, CHUNK, ...]."""

    def fill(column: Any) -> Any:
        if len(column) < count * CHUNK:
            padded = np.zeros((count * CHUNK, *column.shape[1:]), column.dtype)
            padded[: len(column)] = column
            column = padded
        return column.reshape(count, CHUNK, *column.shape[1:])

    return Rows._make(map(fill, rows))
