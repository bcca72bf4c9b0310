from collections import defaultdict

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.kafka import pacing
from streamids.kafka.pacing import Pacer, RecordedTime
from streamids.synthetic.scenarios import quiet
from streamids.synthetic.zeek import zeek_lines

LINES = zeek_lines(quiet(600))


@pytest.fixture
def log(tmp_path):
    def write(lines, name="conn.log"):
        (tmp_path / name).write_bytes(b"\n".join(lines) + b"\n")
        return tmp_path / name

    return write


def test_a_full_queue_drops_nothing_and_partitions_take_turns(deployment, log):
    deployment.create("flows", 3)
    done = deployment.run("replay", log(LINES), "--kafka-property", "queue.buffering.max.messages=20")
    assert "Sent 600 messages" in done.stderr
    messages = sorted(deployment.messages("flows"), key=lambda each: (each.offset(), each.partition()))
    assert [message.value() for message in messages] == LINES


def test_keys_keep_a_source_on_one_partition(deployment, log):
    deployment.create("flows", 3)
    deployment.run("replay", log(LINES), "--key-by-source")
    places = defaultdict(set)
    for message in deployment.messages("flows"):
        places[orjson.loads(message.value())["id.orig_h"]].add(message.partition())
    assert {len(partitions) for partitions in places.values()} == {1}
    assert set().union(*places.values()) == {0, 1, 2}


def test_a_flow_too_large_for_kafka_is_counted_and_costs_no_other(deployment, log):
    large = orjson.dumps(orjson.loads(LINES[0]) | {"note": "x" * 5000})
    done = deployment.run(
        "replay", log([LINES[0], large, LINES[1]]), "--kafka-property", "message.max.bytes=2000"
    )
    assert "1 too large for Kafka" in done.stderr
    assert [message.value() for message in deployment.messages("flows")] == LINES[:2]


def test_flows_that_the_broker_refuses_fail_the_command(deployment, log):
    deployment.create("flows", config={"cleanup.policy": "compact"})  # wants keys
    done = deployment.run("replay", log(LINES), check=False)
    assert done.returncode == 1
    assert "did not reach" in done.stderr
    assert "Sent" not in done.stderr


@pytest.mark.parametrize("pace", [("--rate", 5), ("--speed", 50)])
def test_a_paced_replay_is_never_early(deployment, log, pace):
    lines = [
        orjson.dumps(orjson.loads(line) | {"ts": 1.7e9 + 10 * step}) for step, line in enumerate(LINES[:11])
    ]
    done = deployment.run("replay", log(lines), *pace)
    assert len(deployment.messages("flows")) == 11
    assert float(done.stderr.split()[-2]) >= 2


def test_flows_stay_out_of_the_other_topics(deployment, log):
    done = deployment.run("replay", log(LINES), "--topic", deployment.topic("labels"), check=False)
    assert "not a topic of flows" in done.stderr


def test_speed_needs_times(deployment, log):
    done = deployment.run("replay", log([b"a,b", b"1,2", b"3,4"], "table.csv"), "--speed", 2, check=False)
    assert "use --rate" in done.stderr


@pytest.mark.parametrize(
    ("times", "due"),
    [
        ([100, 101, 103], [0, 1, 3]),
        ([100, 101, 20_000, 102, 103, 104], [0, 1, 2, 3, 3, 4]),
        ([0, 1.7e9, 1.7e9 + 1], [0, 0, 1]),
        ([1.7e9, 1.7e9 + 1, 1.6e9, 1.6e9 + 1, 1.6e9 + 2], [0, 0, 0, 0, 1]),
        ([np.nan, 100, np.nan, 102], [0, 0, 0, 2]),
    ],
    ids=["in order", "a stray time", "a wrong clock", "an older capture", "missing times"],
)
def test_recorded_time_bears_disorder(times, due):
    assert RecordedTime().advance(np.array(times, float)).tolist() == due


@given(st.lists(st.lists(st.floats(0, 2e9) | st.just(np.nan), max_size=20), min_size=1, max_size=5))
def test_recorded_time_never_runs_backwards(batches):
    clock = RecordedTime()
    due = np.concatenate([clock.advance(np.array(batch, float)) for batch in batches])
    assert (np.diff(due, prepend=0) >= 0).all()


def test_the_pacer_releases_each_flow_once_and_on_time(monkeypatch):
    now = [10.0]
    monkeypatch.setattr(pacing.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(pacing.time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    released = [(run.start, run.stop, now[0] - 10) for run in Pacer().release(np.array([0, 0, 0.5, 3.0]))]
    assert released == [(0, 2, 0), (2, 3, 0.5), (3, 4, 3)]
