"""What the pipeline asks of a detector."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from streamids.features.space import Rows

CHUNK = 100
# Where labels are given only on request, this many at the start of a stream are free.
FREE_LABELS = 200

State = TypeVar("State")


class Scores(NamedTuple):
    """One entry per row."""

    score: NDArray[np.float32]
    """Finite and not negative; higher is more suspicious."""
    threshold: NDArray[np.float32]
    anomaly: NDArray[np.bool_]
    """Never set during warm-up."""
    warming_up: NDArray[np.bool_]
    attack_class: NDArray[np.int32]
    """The likely class of an anomaly, or NO_CLASS."""
    requested: NDArray[np.bool_]
    """The detector wants this row's label. Set only once the row's chunk is whole."""


class Explanation(NamedTuple):
    """Per row and feature: numeric features first, then one column per categorical feature."""

    share: NDArray[np.float32]
    """How much each feature drove the score; not negative."""
    expected: NDArray[np.float32]
    """The value that the model expected, in the units of `Rows`; for a category, its code."""


class Detector(Protocol[State]):
    """Built as `Detector(space, settings)`, and shared by every stream with that feature space.

    It holds no state of its own. A state is a JAX pytree of arrays, so that it can be stored
    without pickle; a state that has been passed to a method must not be used again.
    """

    def init(self) -> State: ...

    def run(self, state: State, rows: Rows, learn: bool = True) -> tuple[State, Scores]:
        """Test, then train, chunk by chunk.

        `rows` starts at a chunk boundary. Rows after the last whole chunk are scored and not
        trained on: they come again, first, in the next call. A row's score depends on no later
        row and on no label of its own chunk.
        """

    def prime(self, state: State, baseline: Rows) -> State:
        """Learn known-good traffic in place of a warm-up."""

    def teach(self, state: State, examples: Rows, keys: Sequence[int], flagged: Sequence[bool] = ()) -> State:
        """Learn labelled rows from outside the stream.

        An example replaces any earlier one with the same key (a positive 31-bit number), so that
        a corrected label undoes the first. `flagged` says, if known, which got an anomalous verdict.
        """

    def explain(self, state: State, rows: Rows) -> Explanation: ...

    def status(self, state: State) -> dict[str, Any]:
        """JSON values for `metrics`. Always `warm_up` (0 to 1); also `drift` and `needs_labels`
        (booleans) where they apply."""


@runtime_checkable
class FitsAtOnce(Protocol):
    """A detector that trains on a whole set in another way than chunk by chunk."""

    def fit(self, state: Any, rows: Rows) -> Any: ...


@runtime_checkable
class NamesFamilies(Protocol):
    """A detector that learns, and names, the family of each attack class."""

    families: Mapping[str, str]
