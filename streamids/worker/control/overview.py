"""A deployment's models, rules and labels as they stand, read without disturbing it."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from streamids.alerts.shapes import native
from streamids.errors import StreamidsError
from streamids.kafka.batches import Partition
from streamids.kafka.reader import BRIEF, TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Manifest
from streamids.kafka.topics import ALERTS, CONTROL, METRICS
from streamids.worker.control.client import ALERT, DETECT, LABEL, by_partition
from streamids.worker.control.events import Allow, Revoke
from streamids.worker.control.feed import read_events

# How long an alert or verdict can be labelled or allowed by its id, with a day to spare.
LOOK_BACK_SECONDS = 8 * 86_400
_RECENT_METRICS = 2000
_COUNTS = ("verdicts", "rejected", "skipped")


@dataclass
class Overview:
    partitions: dict[Partition, dict[str, Any]]
    """Each stream's status, with `alerting`, and the `time` at which that was so."""
    history: dict[Partition, list[Manifest]]
    labels: dict[str, int]
    allowed: dict[str, int]
    """How many of the held alerts each rule has ended."""


def read_overview(settings: KafkaSettings) -> Overview:
    """Snapshots can be minutes old, so any later metrics bring them up to date."""
    with SnapshotReader(settings) as snapshots:
        manifests = snapshots.manifests()
    history = by_partition(manifests, DETECT)
    partitions = {
        source: {
            **kept[-1].notes["status"],
            "alerting": kept[-1].notes.get("alerting", {}),
            "time": kept[-1].time,
        }
        for source, kept in history.items()
    }
    with TopicReader(settings, settings.topic(METRICS)) as reader:
        for message in reader.last(_RECENT_METRICS):
            with suppress(ValueError, TypeError, KeyError):
                metrics = orjson.loads(message.value() or b"")
                _update(partitions[Partition(metrics["topic"], metrics["partition"])], metrics)
    labels: dict[str, int] = {}
    for *_, newest in by_partition(manifests, LABEL).values():
        status = newest.notes["status"]
        for name, count in (status["counts"] | {"waiting": status["waiting"]}).items():
            labels[name] = labels.get(name, 0) + count
    grouping = [manifest for manifest in manifests if manifest.stage == ALERT]
    return Overview(partitions, history, labels, grouping[-1].notes.get("allowed", {}) if grouping else {})


def recent_alerts(settings: KafkaSettings) -> dict[str, dict[str, Any]]:
    """The latest form of each."""
    return {alert["id"]: alert for alert in published_alerts(settings, time.time() - LOOK_BACK_SECONDS)}


def published_alerts(settings: KafkaSettings, since: float = 0) -> Iterator[dict[str, Any]]:
    with TopicReader(settings, settings.topic(ALERTS), BRIEF) as reader:
        reader.seek({partition: reader.offset_at(partition, since) for partition in reader.partitions})
        for message in reader.to_end():
            with suppress(StreamidsError, ValueError):  # Anyone may have written there.
                yield native(orjson.loads(message.value() or b""))


def standing_rules(settings: KafkaSettings) -> dict[str, Allow]:
    rules: dict[str, Allow] = {}
    with TopicReader(settings, settings.topic(CONTROL)) as reader:
        about_rules = (message for message in reader.to_end() if (message.key() or b"").startswith(b"rule-"))
        for _, event in read_events(about_rules):
            if isinstance(event, Allow):
                rules[event.rule.id] = event
            elif isinstance(event, Revoke):
                rules.pop(event.rule_id, None)
    return rules


def _update(status: dict[str, Any], metrics: dict[str, Any]) -> None:
    if metrics["time"] < status["time"]:
        return
    model = dict(metrics["model"])
    status.update({name: metrics[name] for name in (*_COUNTS, "time")}, frozen=model.pop("frozen"))
    status["alerting"] = metrics.get("alerting", status["alerting"])
    if metrics["layout"]:
        status["models"] = status["models"] | {metrics["layout"]: model}
