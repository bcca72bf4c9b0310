import random
from itertools import count
from unittest.mock import patch

import orjson
import pytest
from confluent_kafka import Message, Producer
from hypothesis import given
from hypothesis import strategies as st

from streamids.kafka.batches import Partition
from streamids.kafka.outbox import Outbox
from streamids.kafka.segments import read_segments
from streamids.kafka.snapshot_reader import SnapshotReader
from streamids.kafka.snapshots import Saved, UnusableSnapshotError, write_snapshot
from tests.schemas import validator

SOURCE = Partition("activity", 0)


def snapshot_after(previous, segments, topic="state", **options):
    outbox = Outbox({topic: 1})
    history, stored = (previous.history, previous.segments) if previous else ((), ())
    saved = Saved(b"open period", {}, segments)
    manifest = write_snapshot(
        outbox, topic, "profile", SOURCE, 0, saved, history, stored_segments=stored, **options
    )
    return manifest, outbox


@given(st.lists(st.sets(st.sampled_from("abcdA")), min_size=1, max_size=30), st.booleans())
def test_the_topic_holds_exactly_the_segments_of_the_kept_snapshots(steps, keeps_history):
    live, written, manifest = {}, {}, None
    with patch("streamids.kafka.snapshots.time") as clock:
        clock.time.side_effect = count(0, 250)
        for names in steps:
            segments = {name: name.lower().encode() for name in sorted(names)}
            manifest, outbox = snapshot_after(manifest, segments, keeps_history=keeps_history)
            validator("state").validate(orjson.loads(*outbox.runs[0].values))
            written[manifest.serial] = manifest, segments
            live |= {run.key: run.values[0] for run in outbox.runs if "/segment/" in run.key}
            messages = [Message(key=key.encode(), value=value) for key, value in live.items() if value]
            kept = [written[each.serial] for each in manifest.history]
            assert keeps_history or len(kept) <= 2
            assert {each.value() for each in messages} == {part for _, had in kept for part in had.values()}
            for earlier, had in kept:
                own = [segment for segment in earlier.segments if segment.last == earlier.serial]
                assert read_segments("profile", SOURCE, own, messages) == had


def test_after_a_reset_a_name_may_mean_other_bytes():
    before, _ = snapshot_after(None, {"hour": b"old"})
    _, outbox = snapshot_after(before, {"hour": b"new"}, reuses_segments=False)
    assert [b"new"] in [run.values for run in outbox.runs]


def test_a_segment_is_written_once_and_another_process_reads_it(deployment):
    deployment.create("state", config={"cleanup.policy": "compact"})
    topic, producer = deployment.topic("state"), Producer({"bootstrap.servers": deployment.address})
    segments = {"large": random.Random(0).randbytes(2_000_000), "empty": b""}
    manifest = None
    for hour in range(4):
        segments[f"hour {hour}"] = b"%d" % hour
        manifest, outbox = snapshot_after(manifest, segments, topic, keeps_history=False)
        outbox.deliver(producer, producer.flush)
    assert sum(len(message.value() or b"") for message in deployment.messages("state")) < 2_100_000
    with SnapshotReader(deployment.settings) as reader:
        newest = reader.find("profile", SOURCE, None)
        assert reader.read(newest) == Saved(b"open period", {}, segments)
        assert reader.read(newest, {"large": b"known", "gone": b""}).segments == segments | {
            "large": b"known"
        }
        with pytest.raises(UnusableSnapshotError, match="parts are missing"):
            read_segments("profile", SOURCE, newest.segments, deployment.messages("state")[5:])
