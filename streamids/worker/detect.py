"""The detect stage: one stream, with its own model, for each input partition."""

import time
from collections.abc import Callable
from typing import Any

from streamids.kafka import topics
from streamids.kafka.batches import Batch, Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshots import Saved
from streamids.pipeline.output import Output
from streamids.pipeline.stream import Stream
from streamids.pipeline.verdicts import verdict_lines
from streamids.profiles import activity
from streamids.profiles.routing import routed
from streamids.worker.control.client import DETECT as DETECT
from streamids.worker.control.log import Applied
from streamids.worker.profiling.partition_count import PartitionCount
from streamids.worker.settings import WorkerSettings
from streamids.worker.status import WorkerStatus

# A partition that had input, but not enough for its next metrics message, sends one after this long.
REPORT_SECONDS = 5.0
# Beyond this many, memory counts for more than the millisecond that compacting adds to a batch.
_MANY_PARTITIONS = 64

ApplyControl = Callable[[Stream, dict[str, Any], int | None], Applied]


class Detect:
    def __init__(
        self,
        settings: WorkerSettings,
        status: WorkerStatus,
        apply_control: ApplyControl,
        profile_partitions: PartitionCount,
        source: Partition,
    ) -> None:
        self._settings, self._status, self._source = settings, status, source
        self._topic = settings.kafka.topic
        self._apply_control, self._profile_partitions = apply_control, profile_partitions
        self.stream = Stream(settings.stream, *source)
        self._control: dict[str, Any] = {}
        self._unreported_since: float | None = None
        self.last_step: int | None = None

    def publish(self, output: Output, batch: Batch, outbox: Outbox) -> None:
        verdicts = output.verdicts
        outbox.counts.update(
            messages=len(batch.values),
            verdicts=verdicts.height,
            anomalies=int(verdicts["anomaly"].sum()) if verdicts.height else 0,
            rejected=len(output.rejects),
            skipped=output.skipped,
        )
        if verdicts.height and self._settings.publish_verdicts == "anomalies":
            verdicts = verdicts.filter(verdicts["anomaly"])
        outbox.send_in_order(self._topic(topics.VERDICTS), self._source, verdict_lines(verdicts))
        for summary in output.summaries:
            outbox.send(self._topic(topics.SUMMARIES), summary, partition=0)
        is_backlog = self._status.lag(DETECT) > self._settings.batch_records
        for each in output.activity:
            placed = each._replace(is_backlog=is_backlog, last_offset=int(batch.offsets[-1]))
            for number, part in routed(placed, self._profile_partitions.value).items():
                outbox.send(self._topic(topics.ACTIVITY), activity.encode(part), partition=number)
        for request in output.label_requests:
            outbox.send(self._topic(topics.LABEL_REQUESTS), request, request["id"])
        for reject in output.rejects:
            outbox.send(self._topic(topics.REJECTS), reject, self._source.key)
        self._send_metrics(output.metrics, outbox)
        if output.metrics or self._unreported_since is None:
            self._unreported_since = time.monotonic()
        if len(self._status.partitions[DETECT]) > _MANY_PARTITIONS:
            self.stream.compact()

    def tick(self, outbox: Outbox, final: bool) -> bool:
        is_new = not self._control
        applied = self._apply_control(self.stream, self._control, None)
        # The control topic keeps labelled examples, so how far it was read is enough to learn them again.
        self.last_step = self._control["offset"] if applied is Applied.EXAMPLES else None
        since = self._unreported_since
        is_due = since is not None and (final or time.monotonic() - since >= REPORT_SECONDS)
        if is_due or (applied is not Applied.NOTHING and not is_new):
            self._send_metrics(self.stream.report(), outbox)
            self._unreported_since = None
        return applied is Applied.MORE

    def repeat_step(self, mark: int) -> bool:
        return self._apply_control(self.stream, self._control, mark) is Applied.MORE

    def dump(self) -> Saved:
        stream = self.stream
        notes = {"control": self._control, "status": stream.status(), "alerting": stream.summariser.status()}
        # Whoever takes over owes the metrics message that was still to come.
        return Saved(stream.dump(), notes | {"unreported": self._unreported_since is not None})

    def restore(self, saved: Saved) -> None:
        self.stream.restore(saved.blob)
        self._control = saved.notes["control"]
        self._unreported_since = time.monotonic() if saved.notes.get("unreported") else None

    def start_over(self) -> None:
        self.stream.start_over()

    def status(self) -> dict[str, Any]:
        return self.stream.status()

    def _send_metrics(self, messages: list[dict[str, Any]], outbox: Outbox) -> None:
        own = {"time": time.time(), "lag": self._status.partitions[DETECT][self._source].lag}
        for message in messages:
            outbox.send(self._topic(topics.METRICS), message | own, self._source.key)
