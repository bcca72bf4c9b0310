import random

import orjson
from confluent_kafka import Message
from hypothesis import given
from hypothesis import strategies as st

from streamids.kafka.batches import Partition, split
from streamids.kafka.outbox import Outbox
from streamids.kafka.snapshot_history import LATEST, PERIODS, worth_keeping
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Saved, write_snapshot
from tests.schemas import validator
from tests.worker.driving import transactional_producer

SOURCE = Partition("flows", 3)


def snapshot_of(blob, history=(), topic="state"):
    outbox = Outbox({topic: 1})
    manifest = write_snapshot(outbox, topic, "detect", SOURCE, 7, Saved(blob, {"note": 0.1}), history)
    return manifest, outbox.runs


def test_a_large_snapshot_fits_default_limits_and_ignores_a_zombies_parts(deployment):
    deployment.create("state", config={"cleanup.policy": "compact"})
    topic, blob = deployment.topic("state"), random.Random(0).randbytes(5_000_000)
    manifest, (head, *parts) = snapshot_of(blob, topic=topic)
    _, aborted = snapshot_of(blob[::-1], topic=topic)
    producer = transactional_producer(deployment)
    for messages, commit in (([head], True), (aborted, False), (parts, True)):
        producer.begin_transaction()
        for run in messages:
            producer.produce(topic, *run.values, run.key, run.partition, run.on_delivery)
        producer.flush()
        producer.commit_transaction() if commit else producer.abort_transaction()
    validator("state").validate(orjson.loads(*head.values))
    with SnapshotReader(deployment.settings) as reader:
        assert reader.find("detect", SOURCE, manifest.bookmark) == manifest
        assert reader.manifests() == [manifest]
        assert reader.read(manifest) == Saved(blob, {"note": 0.1})


def test_every_key_of_a_dropped_snapshot_gets_a_tombstone():
    live, history = set(), ()
    for size in (2_000_000, 10, 1_000_000, 10, 10, 10, 10):
        manifest, messages = snapshot_of(bytes(size), history)
        history = manifest.history
        live |= {run.key for run in messages if run.values != [None]}
        live -= {run.key for run in messages if run.values == [None]}
        validator("state").validate(orjson.loads(*messages[0].values))
    assert len(history) < 7
    assert len(live) == sum(1 + kept.parts for kept in history)


def pruned(times):
    kept = []
    for time in times:
        kept.append(time)
        kept = [kept[index] for index in sorted(worth_keeping(kept))]
    return kept


@given(st.lists(st.floats(0, 1e7), min_size=1, max_size=200))
def test_history_is_bounded_and_keeps_the_newest_whatever_the_clocks_do(times):
    kept = pruned(times)
    assert kept[-1] == times[-1]
    assert len(kept) <= LATEST + sum(count for _, count in PERIODS)


def test_history_reaches_back_minutes_hours_and_days():
    times = range(0, 30 * 86_400, 120)
    ages = [times[-1] - time for time in pruned(times)]
    for age in (600, 3600, 3 * 3600, 12 * 3600, 86_400, 6 * 86_400):
        assert any(age / 2 <= found <= 2 * age for found in ages), age


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 3))))
def test_a_poll_is_split_by_partition_in_order(places):
    messages = [
        Message(topic=topic, partition=number, offset=offset, value=b"%d" % offset)
        for offset, (topic, number) in enumerate(places)
    ]
    batches = list(split(messages, ("a", "b")))
    assert sorted(batch.partition for batch in batches) == sorted(set(places))
    for batch in batches:
        offsets = [offset for offset, place in enumerate(places) if place == batch.partition]
        assert batch.offsets.tolist() == offsets
        assert batch.values == [b"%d" % offset for offset in offsets]
