"""What `birch-svm` and `birch-ocsvm` share: trees that compress the stream, and machines on their centres.

"A hybrid supervised/unsupervised approach to network anomaly detection", inovex, 2017.

Only a fit reads the trees, so chunks queue until the next one and the trees are unpacked once for
all of them. Fits come at 200 records, at each doubling of that, and then every `birch_refit`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamids.detectors.birch.forest import NO_TREE, NORMAL, Forest
from streamids.detectors.birch.geometry import Geometry
from streamids.detectors.birch.machines import Centres, Machines, Vote
from streamids.detectors.contract import CHUNK, FREE_LABELS, Explanation, Scores
from streamids.detectors.label_schedule import evenly_requested
from streamids.detectors.settings import DetectorSettings
from streamids.extras import needs_extra
from streamids.features.space import NO_CLASS, FeatureSpace, Rows
from streamids.formats.records import UNKNOWN

with needs_extra("birch"):
    from sklearn.metrics import pairwise_distances_argmin

# Late labels are kept beside the trees, where a correction can still find them.
EXAMPLES = 256


class HybridState(NamedTuple):
    forest: Forest
    machines: Machines
    queue: Rows
    """The records since the last fit, oldest first."""
    queue_tree: NDArray[np.int8]
    queued: Any
    lessons: Rows
    """Labelled examples. Stored models use this name."""
    lesson_key: NDArray[np.int32]
    seen: Any
    logarithmic: Any
    """Stored centres keep the scaling that they were made with, whatever the settings say later."""


class Hybrid(ABC):
    def __init__(self, space: FeatureSpace, settings: DetectorSettings) -> None:
        self._space, self._settings, self._options = space, settings, settings.birch

    @abstractmethod
    def trees_for(self, rows: Rows, flagged: NDArray[np.bool_] | bool) -> NDArray[np.int8]:
        """The tree that takes each row, or NO_TREE."""

    def init(self) -> HybridState:
        refit = self._options.birch_refit
        return HybridState(
            forest=Forest.empty(self._space, self._options),
            machines=Machines.empty(self._options.birch_centres + EXAMPLES),
            queue=Rows.blank(self._space, refit),
            queue_tree=np.full(refit, NO_TREE, np.int8),
            queued=np.int64(0),
            lessons=Rows.blank(self._space, EXAMPLES),
            lesson_key=np.zeros(EXAMPLES, np.int32),
            seen=np.int64(0),
            logarithmic=np.bool_(self._options.birch_scaling == "log"),
        )

    def run(self, state: HybridState, rows: Rows, learn: bool = True) -> tuple[HybridState, Scores]:
        vote, parts = self._vote(state), []
        for start in range(0, max(rows.size, 1), CHUNK):
            chunk = rows.take(slice(start, start + CHUNK))
            scores = self._test(state, vote, chunk)
            if learn and chunk.size == CHUNK:
                requested, label = evenly_requested(chunk.label, int(state.seen), self._settings)
                scores = scores._replace(requested=requested)
                state = self._queue(state, chunk, self.trees_for(chunk._replace(label=label), scores.anomaly))
                if self._is_due(state):
                    state = self._drain(state)
                    vote = self._vote(state)
            parts.append(scores)
        return state, Scores._make(map(np.concatenate, zip(*parts, strict=True)))

    def fit(self, state: HybridState, rows: Rows) -> HybridState:
        """Train once, as published: scale on all the rows, grow the trees, then fit the machines."""
        rows = rows._replace(label=evenly_requested(rows.label, int(state.seen), self._settings)[1])
        state = self._refit(self._grow(state, rows, self.trees_for(rows, False)))
        return state._replace(seen=state.seen + rows.size)

    def prime(self, state: HybridState, baseline: Rows) -> HybridState:
        return self._refit(self._grow(state, baseline, np.full(baseline.size, NORMAL, np.int8)))

    def teach(
        self, state: HybridState, examples: Rows, keys: Sequence[int], flagged: Sequence[bool] = ()
    ) -> HybridState:
        """The latest examples count as centres of their own."""
        rows, key = state.lessons.followed_by(examples), np.append(state.lesson_key, keys).astype(np.int32)
        last_place = {value: place for place, value in enumerate(key.tolist())}
        live = np.isin(np.arange(rows.size), list(last_place.values()))
        rows, key = rows._replace(label=np.where(live, rows.label, UNKNOWN)), np.where(live, key, 0)
        kept = np.argsort(live, kind="stable")[-EXAMPLES:]
        return self._refit(state._replace(lessons=rows.take(kept), lesson_key=key[kept]))

    def explain(self, state: HybridState, rows: Rows) -> Explanation:
        """Against the nearest normal centre."""
        centres, scale = self._centres(state), state.forest.range
        points, normal = (
            scale.points(self._geometry(state).positions(rows)),
            centres.point[centres.tree == NORMAL],
        )
        nearest = normal[pairwise_distances_argmin(points, normal)] if normal.size and rows.size else points
        numbers, *categories = self._geometry(state).split((points - nearest) ** 2)
        share = np.column_stack([numbers, *(category.sum(axis=1) for category in categories)])
        expected = self._geometry(state).features(scale.positions(nearest))
        return Explanation(share.astype(np.float32), expected.astype(np.float32))

    def status(self, state: HybridState) -> dict[str, Any]:
        ready = state.machines.weight.any()
        return {
            "warm_up": 1.0 if ready else min(int(state.seen) / FREE_LABELS, 0.99),
            "centres": int(np.count_nonzero(state.forest.tree != NO_TREE)),
        }

    def _test(self, state: HybridState, vote: Vote, chunk: Rows) -> Scores:
        # Always a whole chunk, as a matrix product rounds differently at another shape.
        padded = chunk.followed_by(Rows.blank(self._space, CHUNK - chunk.size))
        score, family = vote(state.forest.range.points(self._geometry(state).positions(padded)))
        rounded = score[: chunk.size].astype(np.float32)
        return Scores(
            score=rounded,
            threshold=np.ones_like(rounded),
            anomaly=rounded >= 1,
            warming_up=np.full(chunk.size, not vote.ready),
            attack_class=np.where(rounded >= 1, family[: chunk.size], NO_CLASS),
            requested=np.zeros(chunk.size, bool),
        )

    def _queue(self, state: HybridState, chunk: Rows, tree: NDArray[np.int8]) -> HybridState:
        def shifted(kept: Any, new: Any) -> Any:
            return np.concatenate([kept[CHUNK:], new])

        return state._replace(
            queue=Rows._make(map(shifted, state.queue, chunk)),
            queue_tree=shifted(state.queue_tree, tree),
            queued=state.queued + CHUNK,
            seen=state.seen + CHUNK,
        )

    def _is_due(self, state: HybridState) -> bool:
        doubled = FREE_LABELS <= state.seen <= 2 * state.queued
        return bool(doubled or state.queued >= self._options.birch_refit)

    def _drain(self, state: HybridState) -> HybridState:
        if (state.queue_tree != NO_TREE).any():
            state = self._refit(self._grow(state, state.queue, state.queue_tree))
        return state._replace(queue_tree=np.full_like(state.queue_tree, NO_TREE), queued=np.int64(0))

    def _grow(self, state: HybridState, rows: Rows, tree: NDArray[np.int8]) -> HybridState:
        taken = tree != NO_TREE
        positions = self._geometry(state).positions(rows.take(taken))
        return state._replace(forest=state.forest.grown(positions, tree[taken], self._options))

    def _refit(self, state: HybridState) -> HybridState:
        radius = self._options.birch_threshold * state.forest.coarseness[NORMAL]
        return state._replace(machines=Machines.fitted(self._centres(state), radius, self._options))

    def _vote(self, state: HybridState) -> Vote:
        return Vote(state.machines, self._centres(state))

    def _centres(self, state: HybridState) -> Centres:
        forest, lessons = state.forest, state.lessons
        # A person's label weighs as much as an average cluster.
        usual = forest.clusters.records.sum() // max(np.count_nonzero(forest.clusters.records), 1)
        return Centres(
            forest.range.points(
                np.vstack([forest.clusters.centre, self._geometry(state).positions(lessons)])
            ),
            np.append(forest.tree, self.trees_for(lessons, True)),
            np.append(forest.clusters.records, np.full(EXAMPLES, max(usual, 1))),
        )

    def _geometry(self, state: HybridState) -> Geometry:
        return Geometry(self._space, bool(state.logarithmic))
