"""One ordered stream, from messages to verdicts, metrics, alert summaries and label requests.

`worker`, `scan` and `evaluate` all run this. Its verdicts depend on the records and on where
labelled examples and model changes fell among them, and never on how the batches fell.
"""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streamids.alerts.summary import Summariser
from streamids.features.space import Rows
from streamids.formats.messages import MessageParser
from streamids.formats.records import FLOW, Layout, Parsed, Records
from streamids.formats.registry import LAYOUTS
from streamids.metrics.prequential import Prequential, Report
from streamids.pipeline import snapshot
from streamids.pipeline.labelled_examples import LabelledExample
from streamids.pipeline.layout_pipeline import LayoutPipeline
from streamids.pipeline.model import Model, Tested, Window, stored_layout
from streamids.pipeline.offset_ranges import OffsetRanges
from streamids.pipeline.output import Message, Output
from streamids.pipeline.rejects import reject_message
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.starting import open_stream_snapshot, starting_models
from streamids.profiles import activity

log = logging.getLogger(__name__)


class Stream:
    def __init__(self, settings: StreamSettings, topic: str, partition: int, live: bool = True) -> None:
        """Unless it is `live`, batches give no metrics messages or label requests: ask for a `report`."""
        self._live = live
        self.settings, self.topic, self.partition = settings, topic, partition
        self.frozen = False
        self.summariser = Summariser(settings.alerts)
        self._detector = settings.detection.detector
        self._parser = MessageParser(settings.formats)
        self._pipelines: dict[str, LayoutPipeline] = {}
        self._counts = {"verdicts": 0, "rejected": 0, "skipped": 0}
        self._had = OffsetRanges()
        self._earlier_tables: set[Layout] = set()
        self._warnings: set[str] = set()
        for stored in starting_models(settings):
            self._adopt_model(stored)
        self._started_with = sorted(self._pipelines)

    @property
    def models(self) -> dict[str, Model]:
        return {name: pipeline.model for name, pipeline in self._pipelines.items()}

    def consume(self, values: Sequence[bytes | None], offsets: NDArray[np.int64]) -> Output:
        parsed = self.parse(values)
        return self.answer(parsed, self.test_then_train(self.window(parsed)), offsets)

    def process(self, parsed: Parsed, offsets: NDArray[np.int64] | None = None) -> Output:
        """For records that were parsed elsewhere. Without `offsets`, a record's offset is its `index`."""
        return self._answer_records(parsed, self.test_then_train(self.window(parsed)), offsets)

    def parse(self, values: Sequence[bytes | None]) -> Parsed:
        self._earlier_tables = {table.layout for table in self._parser.reader.tables}
        return self._parser.parse(values, origin=self.topic)

    def window(self, parsed: Parsed) -> list[tuple[Model, Window]]:
        models = [self._pipeline(records.layout).model for records in parsed.records]
        return [(model, model.window(each.frame)) for model, each in zip(models, parsed.records, strict=True)]

    def test_then_train(self, windows: list[tuple[Model, Window]]) -> list[Tested]:
        return [model.test_then_train(window, learn=not self.frozen) for model, window in windows]

    def answer(self, parsed: Parsed, tested: list[Tested], offsets: NDArray[np.int64]) -> Output:
        output = self._answer_records(parsed, tested, offsets)
        if parsed.rejects:
            positions = parsed.positions(np.array([reject.index for reject in parsed.rejects]), offsets)
            output.rejects = [
                reject_message(reject, self.topic, self.partition, *position)
                for reject, position in zip(parsed.rejects, positions.iter_rows(), strict=True)
            ]
        self._forget_strays(self._earlier_tables.union(records.layout for records in parsed.records))
        return output

    def _answer_records(
        self, parsed: Parsed, tested: list[Tested], offsets: NDArray[np.int64] | None
    ) -> Output:
        self._counts["verdicts"] += sum(records.frame.height for records in parsed.records)
        self._counts["rejected"] += len(parsed.rejects)
        self._counts["skipped"] += parsed.skipped
        output, frames = Output(skipped=parsed.skipped), []
        is_new = None if offsets is None else self._had.add(offsets)
        if is_new is not None and parsed.places:
            is_new = is_new[parsed.places.messages]
        output.activity = self._activity_without_verdicts(parsed, is_new)
        for records, scores in zip(parsed.records, tested, strict=True):
            if self._started_with and records.layout.name not in self._started_with:
                self._warn_once(
                    f"the baseline or saved model is for {', '.join(self._started_with)} records; "
                    f"the {records.layout.name} records in {self.topic} get a model of their own"
                )
            pipeline, index = self._pipeline(records.layout), records.frame["index"].to_numpy()
            part, scored = pipeline.answer(
                records.frame,
                parsed.positions(index, offsets),
                scores,
                self.summariser,
                None if is_new is None else is_new[index],
            )
            for kind, message in pipeline.model.encoder.clock_monitor.seen.items():
                self._warn_once(f"{self.topic}: {message}", key=f"clock {kind}")
            if records.layout == FLOW:
                output.activity.append(self._activity("flows", activity.of_flows(scored)))
            frames.append(part.verdicts)
            output.metrics += self._metrics_messages(pipeline, part.metrics)
            output.summaries += part.summaries
            output.label_requests += part.label_requests
            output.labels_requested += part.labels_requested
        if frames:
            output.verdicts = frames[0] if len(frames) == 1 else pl.concat(frames).sort("offset", "part")
        if output.metrics:
            output.metrics[-1]["alerting"] = self.summariser.status()
        return output

    def compile_explanations(self) -> None:
        """Otherwise the first anomaly waits for the compiler."""
        for model in self.models.values():
            model.drivers(Rows.blank(model.encoder.space, 1))

    def compact(self) -> None:
        """Hold up to 3.5 MB less until the next batch, which then takes a millisecond or two longer."""
        for pipeline in self._pipelines.values():
            pipeline.model.compact()
            pipeline.metrics.compact()

    def start_over(self) -> None:
        """The input is a new topic under the old name, so offsets that come again are new records."""
        self._had = OffsetRanges()

    def reset_counts(self) -> None:
        """Count and measure afresh, with the same models."""
        self._counts = dict.fromkeys(self._counts, 0)
        for pipeline in self._pipelines.values():
            pipeline.metrics = Prequential()

    def fit(self, records: Records) -> None:
        """Train on records that are no part of the stream, and get no verdicts."""
        self._pipeline(records.layout).model.fit(records.frame)

    def teach(self, examples: Sequence[LabelledExample]) -> None:
        """A label is a person's word, so it trains a frozen model too."""
        layouts = {layout.name: layout for layout in (*LAYOUTS, *(m.layout for m in self.models.values()))}
        for name, layout in layouts.items():
            if matching := [labelled for labelled in examples if labelled["example"]["layout"] == name]:
                self._pipeline(layout).teach(matching)

    def report(self) -> list[Message]:
        """Metrics as of now, one message per layout. A stream with no model yet still gives its counts."""
        pipelines: list[LayoutPipeline | None] = [*self._pipelines.values()] or [None]
        return [
            message | {"alerting": self.summariser.status()}
            for pipeline in pipelines
            for message in self._metrics_messages(
                pipeline, [(pipeline.metrics if pipeline else Prequential()).current()]
            )
        ]

    def status(self) -> Message:
        models = {
            name: pipeline.model.status() | pipeline.metrics.glance()
            for name, pipeline in self._pipelines.items()
        }
        return {"detector": self._detector, "frozen": self.frozen, **self._counts, "models": models}

    def dump(self) -> bytes:
        return snapshot.encode(
            {
                "detector": self._detector,
                "settings": self.settings.detection.model_dump(mode="json"),
                "frozen": self.frozen,
                "counts": self._counts,
                "offsets": self._had.ranges,
                "parser": self._parser.dump(),
                "summariser": self.summariser.dump(),
                "lanes": [pipeline.dump() for pipeline in self._pipelines.values()],
            }
        )

    def restore(self, blob: bytes) -> None:
        stored = open_stream_snapshot(blob, self._detector)
        self.frozen, self._counts = stored["frozen"], stored["counts"]
        self._had = OffsetRanges(stored.get("offsets"))
        self._parser.restore(stored["parser"])
        self.summariser.restore(stored["summariser"])
        self._pipelines, self._started_with = {}, []
        for pipeline in stored["lanes"]:
            self._pipeline(stored_layout(pipeline["model"])).restore(pipeline)

    def adopt(self, blob: bytes) -> None:
        """Replace the models with those in a snapshot: all of them or, on an error, none."""
        models = [pipeline["model"] for pipeline in open_stream_snapshot(blob, self._detector)["lanes"]]
        for stored in models:
            Model(stored_layout(stored), self.settings).restore(stored)
        for stored in models:
            self._adopt_model(stored)

    def _forget_strays(self, layouts: set[Layout]) -> None:
        """A table that the parser has let go loses its model, unless that has finished warming up."""
        for layout in layouts.difference(LAYOUTS, (table.layout for table in self._parser.reader.tables)):
            if (pipeline := self._pipelines.get(layout.name)) and pipeline.model.status()["warm_up"] < 1:
                del self._pipelines[layout.name]

    def _activity_without_verdicts(
        self, parsed: Parsed, is_new: NDArray[np.bool_] | None
    ) -> list[activity.Activity]:
        def new(frame: pl.DataFrame) -> pl.DataFrame:
            return frame if is_new is None else frame.filter(is_new[frame["index"].to_numpy()])

        found = []
        if parsed.names is not None:
            found.append(self._activity("names", activity.of_names(new(parsed.names))))
        if parsed.open_connections is not None:
            flows = activity.of_open_connections(new(parsed.open_connections), self.settings.features)
            found.append(self._activity("flows", flows))
        return found

    def _activity(self, table: activity.Table, frame: pl.DataFrame) -> activity.Activity:
        site = self.settings.alerts.site_of(self.topic)
        return activity.Activity(site, self.topic, self.partition, table, frame)

    def _adopt_model(self, stored: Message) -> None:
        layout = stored_layout(stored)
        is_new = layout.name not in self._pipelines
        model = self._pipeline(layout).model
        model.adopt(stored)
        # A stream's own host context is more recent than any that a stored model brings.
        if is_new:
            model.encoder.restore_context(stored["context"])

    def _pipeline(self, layout: Layout) -> LayoutPipeline:
        if layout.name not in self._pipelines:
            self._pipelines[layout.name] = LayoutPipeline(
                layout, self.settings, self.topic, self.partition, self._live
            )
        return self._pipelines[layout.name]

    def _metrics_messages(self, pipeline: LayoutPipeline | None, reports: list[Report]) -> list[Message]:
        if not reports:
            return []
        status = pipeline.model.status() if pipeline else {"warm_up": 0.0}
        if status.get("needs_labels"):
            self._warn_once(
                f"{self._detector} learns only from labelled records, and is getting none from {self.topic}; "
                "supply labels, or use --detector adaptive"
            )
        header = {
            "topic": self.topic,
            "partition": self.partition,
            "layout": pipeline.model.layout.name if pipeline else None,
            "detector": self._detector,
            **self._counts,
            "model": status | {"frozen": self.frozen},
        }
        return [header | report for report in reports]

    def _warn_once(self, warning: str, key: str | None = None) -> None:
        if (key or warning) not in self._warnings:
            self._warnings.add(key or warning)
            log.warning(warning)
