"""Any number of detectors, and the baselines, on one pass over the same records."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name

import numpy as np
import polars as pl

from streamids.detectors.contract import FREE_LABELS
from streamids.detectors.registry import DETECTORS
from streamids.errors import StreamidsError
from streamids.evaluation.baselines import NAMES, Baselines
from streamids.evaluation.classes import ClassTally
from streamids.evaluation.cpu_time import cpu_seconds
from streamids.evaluation.run import FileRun
from streamids.evaluation.traces import Timeline, Trace
from streamids.formats.records import ATTACK, UNKNOWN, Layout, Parsed, Records
from streamids.pipeline.output import Message
from streamids.pipeline.settings import StreamSettings

# Training takes this many records at a time, so that memory stays flat.
TRAINING_BLOCK = 200_000


class Contender:
    """One detector's run, and what it cost."""

    def __init__(self, settings: StreamSettings, traced: bool) -> None:
        self._detection = settings.detection
        self.name = settings.detection.detector
        self.trace = Trace() if traced else None
        self._classes = ClassTally()
        self._cpu_seconds = 0.0
        self._labelled = self._requested = 0
        self.run = FileRun(settings)
        resolve_name(DETECTORS[self.name])  # so that importing its libraries is not timed

    def fit(self, records: Records) -> None:
        with self._timed():
            self.run.stream.fit(records)
        self._offer(records.frame["label"], int(records.frame.height * self._detection.label_budget))

    def process(self, parsed: Parsed) -> pl.DataFrame:
        with self._timed():
            output = self.run.process(parsed)
        verdicts = output.verdicts
        if verdicts.height:
            if not self.run.stream.frozen:
                self._offer(verdicts["label"], output.labels_requested)
            warming_up = verdicts["warming_up"]
            self._classes.add(verdicts.filter(~warming_up) if warming_up.any() else verdicts)
            if self.trace:
                self.trace.add(verdicts)
        return verdicts

    def finish(self) -> Message:
        with self._timed():
            summary = self.run.finish()
        asked = min(self._labelled, FREE_LABELS + self._requested)
        return summary | {
            "labels_used": {"all": self._labelled, "requested": asked, "none": 0}[
                self._detection.inline_labels
            ],
            "cpu_seconds": self._cpu_seconds,
            "model_bytes": sum(model.size() for model in self.run.stream.models.values()),
            **self._classes.results(),
        }

    def _offer(self, label: pl.Series, requested: int) -> None:
        self._labelled += int((label != UNKNOWN).sum())
        self._requested += requested

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = cpu_seconds()
        yield
        self._cpu_seconds += cpu_seconds() - started


class Comparison:
    def __init__(self, settings: Sequence[StreamSettings], traced: bool = False) -> None:
        """`traced` gathers what a report draws."""
        self.contenders = [Contender(one, traced) for one in settings]
        self.baseline_timelines = {name: Timeline() for name in NAMES if traced}
        self._baselines = Baselines()
        self._trained: set[str] = set()

    def train(self, batches: Iterable[Parsed], keep_learning: bool = False) -> None:
        for records in training_blocks(batches):
            self._trained.add(records.layout.name)
            for contender in self.contenders:
                contender.fit(records)
        if not self._trained:
            raise StreamidsError("the training files hold no flow")
        for contender in self.contenders:
            contender.run.stream.frozen = not keep_learning

    def process(self, parsed: Parsed) -> list[pl.DataFrame]:
        """Each detector's verdicts."""
        layouts = {records.layout.name for records in parsed.records}
        if self._trained and layouts and not layouts & self._trained:
            raise StreamidsError(
                f"the training files hold {', '.join(sorted(self._trained))} records, and these are "
                f"{', '.join(sorted(layouts))} records; both must have the same columns"
            )
        verdicts = [contender.process(parsed) for contender in self.contenders]
        if parsed.records:
            label = verdicts[0]["label"].to_numpy()
            guesses = self._baselines.guess(label)
            for timeline, guess in zip(self.baseline_timelines.values(), guesses, strict=False):
                timeline.add(np.where(guess == UNKNOWN, UNKNOWN, label), guess == ATTACK)
        return verdicts

    def finish(self) -> Message:
        """The first detector's summary, with `baselines`; given several, also all of them as `detectors`."""
        results = [contender.finish() for contender in self.contenders]
        summary = results[0] | {"baselines": self._baselines.results()}
        return summary | {"detectors": results} if len(results) > 1 else summary


def training_blocks(batches: Iterable[Parsed]) -> Iterator[Records]:
    """Blocks of one size, so that what is learnt does not depend on how the files were read."""
    held: dict[Layout, pl.DataFrame] = {}
    for parsed in batches:
        for records in parsed.records:
            earlier = held.get(records.layout, records.frame.clear())
            frame = pl.concat([earlier, records.frame], how="diagonal_relaxed")
            while frame.height > TRAINING_BLOCK:
                yield Records(records.layout, frame.head(TRAINING_BLOCK).rechunk())
                frame = frame.slice(TRAINING_BLOCK)
            held[records.layout] = frame
    yield from (Records(layout, frame.rechunk()) for layout, frame in held.items())
