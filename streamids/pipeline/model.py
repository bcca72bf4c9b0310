"""One layout's model within a stream: its encoder, its detector's state and the open chunk."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import jax
import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.alerts.scored import Driver, Example
from streamids.detectors.building import build_detector
from streamids.detectors.contract import CHUNK, FitsAtOnce, NamesFamilies, Scores
from streamids.errors import StreamidsError
from streamids.features.encoder import Encoder
from streamids.features.space import NO_CLASS, Features, Rows
from streamids.formats.records import UNKNOWN, Layout
from streamids.formats.row_picking import row_numbers
from streamids.pipeline.labelled_examples import LabelledExample, example_key
from streamids.pipeline.settings import StreamSettings

DRIVERS = 4
_BYTES_WORTH_COMPACTING = 10_000


@dataclass(frozen=True)
class Window:
    """The open chunk's earlier rows, then one batch. Every CHUNK rows are a chunk."""

    rows: Rows
    carried: int
    for_alerts: list[pl.Series]
    """As in `Features`, and of the batch alone."""


@dataclass(frozen=True)
class Tested(Window):
    scores: Scores

    @property
    def new_scores(self) -> Scores:
        return Scores._make(column[self.carried :] for column in self.scores)


class Model:
    def __init__(self, layout: Layout, settings: StreamSettings) -> None:
        self.layout = layout
        self.encoder = Encoder(layout, settings.features)
        self._settings = settings.detection
        self._detector = build_detector(self.encoder.space, settings.detection)
        self._state = self._detector.init()
        self._status: dict[str, Any] | None = None
        """The detector's, until it next learns."""
        self._open_chunk = Rows.blank(self.encoder.space)

    def window(self, records: pl.DataFrame) -> Window:
        features = self.encoder.features(records)
        carried = self._open_chunk.size
        rows = self._open_chunk.followed_by(self._rows(features, records))
        self._open_chunk = rows.take(np.arange(rows.size - rows.size % CHUNK, rows.size))
        return Window(rows, carried, features.for_alerts)

    def test_then_train(self, window: Window, learn: bool) -> Tested:
        self._state, scores = self._detector.run(self._state, window.rows, learn)
        if window.rows.size >= CHUNK:
            self._status = None
        return Tested(window.rows, window.carried, window.for_alerts, scores)

    def fit(self, records: pl.DataFrame) -> None:
        """Train ahead of the stream: at once where the detector has a way to, else chunk by chunk."""
        rows = self._rows(self.encoder.features(records), records)
        if isinstance(self._detector, FitsAtOnce):
            self._state = self._detector.fit(self._state, rows)
        else:
            self._state, _ = self._detector.run(self._state, rows)
        self._status = None

    def prime(self, baseline: Rows) -> None:
        self._state, self._status = self._detector.prime(self._state, baseline), None

    def teach(self, examples: Sequence[LabelledExample]) -> None:
        rows = self.encoder.rows(
            self.encoder.from_named([labelled["example"]["features"] for labelled in examples]),
            pl.Series([labelled["label"] for labelled in examples], dtype=pl.Int8),
            self._families(pl.Series([labelled["attack_class"] for labelled in examples], dtype=pl.String)),
        )
        keys = [example_key(labelled) for labelled in examples]
        flagged = [bool((given := labelled.get("verdict")) and given["anomaly"]) for labelled in examples]
        self._state, self._status = self._detector.teach(self._state, rows, keys, flagged), None

    def class_names(self, codes: NDArray[np.int32]) -> pl.Series:
        classes = self.encoder.classes
        names = pl.Series([None, *map(classes.name, range(codes.max(initial=NO_CLASS) + 1))], dtype=pl.String)
        return names[row_numbers(codes + 1)]

    def examples(self, rows: Rows) -> list[Example]:
        return [{"layout": self.layout.name, "features": named} for named in self.encoder.named(rows)]

    def drivers(self, rows: Rows) -> list[list[Driver]]:
        """For each row, the features that drove its score most."""
        shares, expectations = self._detector.explain(self._state, rows)
        shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
        places = np.argsort(-shares, kind="stable")[:, :DRIVERS]
        columns = (shares, np.hstack(rows[:2]), expectations)
        strongest = (np.take_along_axis(column, places, axis=1).tolist() for column in columns)
        return [
            [
                self._driver(place, share, *values)
                for place, share, *values in zip(*row, strict=True)
                if share > 0
            ]
            for row in zip(places.tolist(), *strongest, strict=True)
        ]

    def status(self) -> dict[str, Any]:
        self._status = self._status or self._detector.status(self._state)
        return self._status | {"clock_fault": self.encoder.clock_monitor.current}

    def compact(self) -> None:
        self.encoder.compact_context()
        self._state = jax.tree.map(_compacted, self._state)

    def size(self) -> int:
        """Bytes in the detector's arrays."""
        return sum(getattr(leaf, "nbytes", 0) for leaf in jax.tree.leaves(self._state))

    def dump(self) -> dict[str, Any]:
        return {
            "layout": asdict(self.layout),
            "space": asdict(self.encoder.space),
            "detector": {path: np.asarray(leaf) for path, leaf in _leaves(self._state).items()},
            "vocabulary": self.encoder.dump_vocabulary(),
            "context": self.encoder.dump_context(),
            "open_chunk": self._open_chunk._asdict(),
        }

    def restore(self, stored: dict[str, Any]) -> None:
        self.adopt(stored)
        self.encoder.restore_context(stored["context"])
        self._open_chunk = Rows(**stored["open_chunk"])

    def adopt(self, stored: dict[str, Any]) -> None:
        """Take what was learnt, and begin a new chunk. The host context stays as it is."""
        space = asdict(self.encoder.space)
        if any(
            list(space[part]) != list(stored["space"][part]) for part in ("numeric", "categorical", "slots")
        ):
            raise StreamidsError(f"its {self.layout.name} model has other features than this release reads")
        expected = _leaves(self._state)
        # A migration may leave out the parts that are to be learnt again.
        arrays = (
            _leaves(self._detector.init()) | stored["detector"] if "relearn" in stored else stored["detector"]
        )
        for path in sorted(expected.keys() | arrays.keys()):
            wanted, found = _form(expected.get(path)), _form(arrays.get(path))
            if wanted != found:
                raise StreamidsError(
                    f"its model does not match the detector's settings ({path} is {found}, not {wanted}); "
                    "use the settings that it was made with"
                )
        structure = jax.tree.structure(self._state)
        self._state = jax.tree.unflatten(structure, [arrays[path].copy() for path in expected])
        self._status = None
        if "relearn" in stored:
            self._relearn(Rows(**stored["relearn"]["normal"]), stored["relearn"]["warm"])
        self.encoder.restore_vocabulary(stored["vocabulary"])
        self._open_chunk = Rows.blank(self.encoder.space)

    def _relearn(self, normal: Rows, warm: bool) -> None:
        """The records of an unfinished warm-up count towards the new one, and are no baseline."""
        if not warm:
            self._state, _ = self._detector.run(self._state, normal)
        self.prime(normal if warm else Rows.blank(self.encoder.space))

    def _rows(self, features: Features, records: pl.DataFrame) -> Rows:
        label = records["label"]
        if self._settings.inline_labels == "none":
            label = pl.Series(np.full(records.height, UNKNOWN, np.int8))
        return self.encoder.rows(features, label, self._families(records["attack_class"]))

    def _families(self, classes: pl.Series) -> pl.Series:
        detector = self._detector
        return classes.replace(detector.families) if isinstance(detector, NamesFamilies) else classes

    def _driver(self, place: int, share: float, observed: float, expected: float) -> Driver:
        feature, description, shown = self.encoder.describe(place, observed)
        return {
            "feature": feature,
            "description": description,
            "observed": shown,
            "expected": self.encoder.describe(place, expected)[2],
            "share": share,
        }


def stored_layout(stored: dict[str, Any]) -> Layout:
    layout = stored["layout"]
    categorical = tuple((name, slots) for name, slots in layout["categorical"])
    return Layout(layout["name"], tuple(layout["numeric"]), categorical)


def _leaves(state: Any) -> dict[str, Any]:
    return {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(state)}


def _compacted(leaf: Any) -> Any:
    """In NumPy, whose arrays have less overhead. One of zeros needs no room at all.

    Until labels come, those are half of `adaptive`.
    """
    if not isinstance(leaf, jax.Array):
        return leaf
    if leaf.nbytes >= _BYTES_WORTH_COMPACTING and not np.asarray(leaf).any():
        return np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape)
    return np.array(leaf)


def _form(array: Any) -> str:
    return "absent" if array is None else f"{array.dtype}{list(array.shape)}"
