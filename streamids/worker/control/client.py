"""Sends events and labels to a deployment, and watches its snapshots to see them take effect."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from confluent_kafka import ConsumerGroupState

from streamids.kafka.batches import Partition
from streamids.kafka.clients import explained, new_admin, send_one
from streamids.kafka.embedded import is_embedded
from streamids.kafka.failover import list_topics
from streamids.kafka.group import describe_group
from streamids.kafka.reader import TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Manifest, UnusableSnapshotError, read_manifest
from streamids.kafka.topics import CONTROL, LABELS, STATE
from streamids.worker.control.events import Event
from streamids.worker.labels.message import Label

# The stages' names. Their own modules would bring in JAX.
DETECT, PROFILE, ALERT, LABEL = "detect", "profile", "alert", "label"


@dataclass
class Effect:
    """Empty if no worker is running."""

    applied: dict[Partition, Manifest] = field(default_factory=dict)
    refused: dict[Partition, str] = field(default_factory=dict)
    silent: set[Partition] = field(default_factory=set)


def send_event(settings: KafkaSettings, event: Event, wait: float) -> Effect:
    """Wait that many seconds, at most, for every partition to apply it."""
    with _new_snapshots(settings) as snapshots:
        _, offset = send_one(
            settings, settings.topic(CONTROL), event.key, event.model_dump_json().encode(), 0
        )
        effect = Effect(silent=held_partitions(settings, wait))
        for manifest in _manifests(snapshots, DETECT, wait) if effect.silent else ():
            source, control = Partition(manifest.topic, manifest.partition), manifest.notes["control"]
            if control.get("offset", 0) > offset:
                effect.silent.discard(source)
                if (refusal := control.get("refused")) and refusal["offset"] == offset:
                    effect.refused[source] = refusal["cause"]
                else:
                    effect.applied.setdefault(source, manifest)
            if not effect.silent:
                break
    return effect


def send_label(settings: KafkaSettings, label: Label, wait: float) -> dict[str, Any] | None:
    """The label stage's receipt, with `outcome` and `detail`; None if there is none in time."""
    value = label.model_dump_json(exclude_none=True).encode()
    write = partial(send_one, settings, settings.topic(LABELS), label.id, value)
    if not wait:  # then the account need not be allowed to read anything
        write()
        return None
    with _new_snapshots(settings) as snapshots:
        partition, offset = write()
        for manifest in _manifests(snapshots, LABEL, wait) if held_partitions(settings, wait) else ():
            for receipt in manifest.notes["receipts"]:
                if (manifest.partition, receipt["offset"]) == (partition, offset):
                    return receipt
    return None


def held_partitions(settings: KafkaSettings, wait: float) -> set[Partition]:
    """The input partitions that running workers hold, once any rebalance is over."""
    admin, deadline = new_admin(settings), time.monotonic() + wait
    with explained(settings, f"look at the group {settings.prefix}"):
        if is_embedded(list_topics(admin)):  # it describes no groups
            return set(model_history(settings))
        while True:
            group = describe_group(settings, settings.prefix)
            if not group.members:
                return set()
            places = [place for member in group.members for place in member.assignment.topic_partitions]
            if places and group.state == ConsumerGroupState.STABLE:
                return {Partition(place.topic, place.partition) for place in places}
            if time.monotonic() > deadline:
                return set(model_history(settings))
            time.sleep(0.2)


def model_history(settings: KafkaSettings) -> dict[Partition, list[Manifest]]:
    with SnapshotReader(settings) as snapshots:
        return by_partition(snapshots.manifests(), DETECT)


def by_partition(manifests: list[Manifest], stage: str) -> dict[Partition, list[Manifest]]:
    """One stage's snapshots, oldest first."""
    history: dict[Partition, list[Manifest]] = {}
    for manifest in manifests:
        if manifest.stage == stage:
            history.setdefault(Partition(manifest.topic, manifest.partition), []).append(manifest)
    return history


@contextmanager
def _new_snapshots(settings: KafkaSettings) -> Iterator[TopicReader]:
    with TopicReader(settings, settings.topic(STATE)) as reader:
        reader.last(0)
        yield reader


def _manifests(reader: TopicReader, stage: str, wait: float) -> Iterator[Manifest]:
    deadline = time.monotonic() + wait
    while time.monotonic() < deadline:
        for message in reader.poll(0.2):
            key = message.key() or b""
            if key.startswith(f"{stage}/".encode()) and key.count(b"/") == 3:
                with suppress(UnusableSnapshotError):  # a tombstone
                    yield read_manifest(message)
