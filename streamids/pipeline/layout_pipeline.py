"""All that a stream keeps for one layout, so that a stray record of another disturbs nothing."""

from collections.abc import Sequence
from itertools import starmap

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.alerts.scored import Evidence, Scored
from streamids.alerts.summary import Summariser
from streamids.formats.records import UNKNOWN, Layout
from streamids.formats.row_picking import gather
from streamids.metrics.prequential import Prequential
from streamids.pipeline.label_requests import LabelRequests
from streamids.pipeline.labelled_examples import LabelledExample
from streamids.pipeline.model import Model, Tested
from streamids.pipeline.output import Message, Output
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.verdicts import Position

_FROM_SCORES = ("score", "threshold", "anomaly", "warming_up")
_KEPT = ("offset", "part", *_FROM_SCORES, "sensor_id", "likely_class", "label", "attack_class")


class LayoutPipeline:
    def __init__(
        self, layout: Layout, settings: StreamSettings, topic: str, partition: int, live: bool
    ) -> None:
        self.model = Model(layout, settings)
        self.metrics = Prequential()
        self._requests = LabelRequests(settings.label_requests_per_hour)
        self._topic, self._partition, self._live = topic, partition, live

    def answer(
        self,
        records: pl.DataFrame,
        positions: pl.DataFrame,
        tested: Tested,
        summariser: Summariser,
        is_new: NDArray[np.bool_] | None,
    ) -> tuple[Output, pl.DataFrame]:
        """Also gives the scored records that `is_new` marks, or all. The others get only their verdicts.

        `positions` has each record's `offset` and `part`.
        """
        scores = tested.new_scores
        added = [
            *positions,
            *(pl.Series(name, getattr(scores, name)) for name in _FROM_SCORES),
            self.model.class_names(scores.attack_class).alias("likely_class"),
            *tested.for_alerts,
        ]
        # A user's own table may have a column called `score`; the model has already had it.
        names = {column.name for column in added}
        frame = records[:, [name for name in records.columns if name not in names]].hstack(added)
        counted = frame if is_new is None else frame.filter(is_new)
        places = np.arange(frame.height) if is_new is None else np.flatnonzero(is_new)
        scored = Scored(
            self._topic,
            self._partition,
            self.model.layout.name,
            counted,
            lambda chosen: self._evidence(tested, positions, places[list(chosen)].tolist()),
        )
        position = [
            pl.Series("topic", [self._topic]).new_from_index(0, frame.height),
            pl.Series("partition", np.full(frame.height, self._partition, np.int32)),
        ]
        output = Output(
            verdicts=pl.DataFrame(position).hstack(frame[:, _KEPT]),
            summaries=summariser.summarise(scored),
            labels_requested=int(np.count_nonzero(tested.scores.requested)),
        )
        verdicts = positions["offset"].to_numpy(), scores, frame["label"].to_numpy()
        if self._live:
            output.metrics = self.metrics.update(*verdicts)
            output.label_requests = [
                {
                    "id": self._id(request["offset"], request.pop("part", None)),
                    "topic": self._topic,
                    "partition": self._partition,
                    **request,
                }
                for request in self._requests.choose(self.model, tested, frame)
            ]
        else:
            self.metrics.count(*verdicts)
        return output, counted

    def teach(self, examples: Sequence[LabelledExample]) -> None:
        self.model.teach(list({labelled["id"]: labelled for labelled in examples}.values()))
        for labelled in examples:
            position = Position.parse(labelled["id"])
            given = labelled.get("verdict") if labelled.get("count", True) else None
            if given and position and position[:2] == (self._topic, self._partition):
                old, new = labelled.get("previous", UNKNOWN), labelled["label"]
                self.metrics.relabel(
                    position.offset, given["score"], given["anomaly"], given["warming_up"], old, new
                )

    def dump(self) -> Message:
        return {"model": self.model.dump(), "metrics": self.metrics.dump(), "requests": self._requests.dump()}

    def restore(self, stored: Message) -> None:
        self.model.restore(stored["model"])
        self.metrics.restore(stored["metrics"])
        self._requests.restore(stored["requests"])

    def _evidence(self, tested: Tested, positions: pl.DataFrame, places: Sequence[int]) -> list[Evidence]:
        rows = tested.rows.take(np.asarray(places, np.intp) + tested.carried)
        ids = starmap(self._id, gather(positions, places).iter_rows())
        return [
            {"id": id, "example": example, "drivers": drivers}
            for id, example, drivers in zip(
                ids, self.model.examples(rows), self.model.drivers(rows), strict=True
            )
        ]

    def _id(self, offset: int, part: int | None) -> str:
        return Position(self._topic, self._partition, offset, part).id
