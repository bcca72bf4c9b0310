import random
import time

import numpy as np
from confluent_kafka import TopicPartition
from hypothesis import given
from hypothesis import strategies as st

from streamids.formats.records import BENIGN
from streamids.kafka.offsets import Committed, Step
from streamids.kafka.snapshots import Bookmark
from streamids.pipeline.settings import StreamSettings
from streamids.pipeline.snapshot import decode
from streamids.pipeline.stream import Stream
from streamids.synthetic.scenarios import demo, quiet
from streamids.synthetic.zeek import zeek_lines
from streamids.worker.control.client import model_history
from streamids.worker.control.overview import read_overview
from tests.control.site import Site, same_weights, unlabelled

TRAFFIC = quiet(3000)


def settled(site, count):
    """The label stage's counts, once it has dealt with that many labels."""
    outcomes = ("taught", "repeated", "superseded", "expired", "unknown", "invalid")

    def counts():
        found = read_overview(site.deployment.settings).labels
        return sum(found.get(name, 0) for name in outcomes) >= count and found

    return site.until(counts)


def test_labels_resolve_by_their_time_across_a_crash(deployment):
    site, now = Site(deployment), time.time()
    site.start()
    verdict = next(each for each in site.feed(TRAFFIC)[2000:] if not each["anomaly"])

    def label(word, seconds_ago):
        return {"id": verdict["id"], "label": word, "time": now - seconds_ago}

    deployment.produce("labels", [label("attack", 50), label("attack", 50), label("benign", 60)])
    settled(site, 3)
    site.until(lambda: site.metrics()["cumulative"]["fn"] == 1)
    site.worker.kill()
    deployment.produce("labels", [label("benign", 55), label("benign", 40), label("attack", 45)])
    site.start()

    counts = settled(site, 6)
    assert (counts["taught"], counts["repeated"], counts["superseded"]) == (2, 1, 3)
    assert [(lesson["previous"], lesson["label"]) for lesson in site.lessons()] == [(-1, 1), (1, 0)]
    assert site.lessons()[0]["verdict"] == {
        name: verdict[name] for name in ("score", "anomaly", "warming_up")
    }
    site.until(lambda: site.metrics()["cumulative"]["tn"] == 1)
    assert site.metrics()["cumulative"]["labels"] == 1


def test_each_of_many_labels_counts_once_against_its_own_verdict_although_workers_die(deployment):
    site, rng = Site(deployment, partitions=2), random.Random(0)
    flows = demo().head(24_000)
    ids = site.send(unlabelled(flows[::2]), 0) + site.send(unlabelled(flows[1::2]), 1)
    labels = {name: rng.choice(["benign", "attack"]) for name in rng.sample(ids, 1500)}
    # All are there before the worker starts, so many come before their verdicts.
    deployment.produce("labels", [{"id": name, "label": word} for name, word in labels.items()])
    site.start()
    site.until(site.lessons)
    site.worker.kill()
    site.start()

    assert settled(site, len(labels))["taught"] == len(labels)
    assert sorted(lesson["id"] for lesson in site.lessons()) == sorted(labels)
    site.until(lambda: sum(site.metrics(number)["cumulative"]["labels"] for number in (0, 1)) >= len(labels))
    for partition in (0, 1):
        judged = [
            (labels[verdict["id"]], verdict["anomaly"])
            for verdict in site.read("verdicts")
            if verdict["id"] in labels and verdict["partition"] == partition and not verdict["warming_up"]
        ]
        cells = {
            "tp": ("attack", True),
            "fp": ("benign", True),
            "tn": ("benign", False),
            "fn": ("attack", False),
        }
        cumulative = site.metrics(partition)["cumulative"]
        assert {name: cumulative[name] for name in cells} == {
            name: judged.count(cell) for name, cell in cells.items()
        }


def test_a_label_that_cannot_be_used_is_counted_and_reported(deployment):
    site = Site(deployment)
    deployment.create("private")
    deployment.produce("private", [b"not for streamids"])
    for name in ("alerts", "label-requests", "internal.control"):
        deployment.produce(
            name, [None, b"{", {"id": 5, "samples": [{}]}, {"kind": "lesson", "lesson": {}}], key="junk"
        )
    site.start("--publish-verdicts", "anomalies")
    ids = site.send(TRAFFIC)
    site.until(lambda: site.read("metrics") and site.metrics()["verdicts"] == len(ids))
    for deletion in deployment.admin.delete_records(
        [TopicPartition(deployment.topic("flows"), 0, 100)]
    ).values():
        deletion.result()
    causes = {
        None: "empty",
        b"\xff{": "Invalid JSON",
        b"[" * 50_000: "Invalid JSON",
        b" " * 900_000: "the limit is",
        b'{"id": "x:0:1", "label": "maybe"}': "label: Input should be",
        b'{"id": "x:0:1", "label": "attack", "time": "2020-01-01T00:00"}': "timezone",
        b'{"id": "x:0:1", "label": "attack", "time": "2999-01-01T00:00Z"}': "in the future",
    }
    by_id = {
        ids[5]: "has expired",
        "alert-0123456789abcdef": "no alert",
        "nonsense": "neither",
        site.id(0, 10**17): "no flow at that offset",
        site.id(10**17, 0): "no flow at that offset",
        f"{deployment.topic('private')}:0:0": "not a topic that the workers read",
    }
    deployment.produce("labels", [*causes, *({"id": name, "label": "attack"} for name in by_id)])

    counts = settled(site, len(causes) + len(by_id))
    assert (counts["invalid"], counts["expired"], counts["unknown"]) == (7, 2, 4)
    for reject, cause in zip(site.read("rejects"), [*causes.values(), *by_id.values()], strict=True):
        assert cause in reject["cause"]
    site.assert_fits_schema("rejects")
    assert len(deployment.messages("internal.control")) == 4
    assert "has expired" in site.run("label", ids[6], "benign", check=False).stderr

    # A flow that was not flagged has no published verdict here, and its inline label is corrected.
    flagged = {verdict["id"] for verdict in site.read("verdicts")}
    benign = [name for name, label in zip(ids, TRAFFIC["label"], strict=True) if label == BENIGN]
    labels = site.metrics()["cumulative"]["labels"]
    site.run("label", next(name for name in reversed(benign) if name not in flagged), "attack")
    site.until(lambda: site.metrics()["cumulative"]["fn"] == 1)
    assert site.metrics()["cumulative"]["labels"] == labels
    assert "1 taught, 3 expired" in site.run("model", "show").stdout


def test_a_row_of_the_users_own_table_is_read_again_as_it_was_the_first_time(deployment, tmp_path):
    site, table = Site(deployment), tmp_path / "own.csv"
    # Alone, the last row would suggest other kinds of column.
    rows = [f"{number % 17},{number % 5}.5,zone-{number % 3}" for number in range(299)]
    table.write_text("\n".join(["size,wait,zone", *rows, "3,,7"]))
    site.run("replay", table)
    site.run("label", site.id(0, 299), "attack")
    site.run("worker", "--until-end", "--format", "table", "--detector", "ae-sat")
    (lesson,) = site.lessons()
    assert lesson["example"]["layout"] == site.metrics()["layout"]
    assert lesson["example"]["features"] == {"size": 3, "wait": None, "zone": "7"}


def test_labels_cost_no_snapshot_and_are_learnt_again_in_their_places_after_a_crash(deployment):
    site, stream = Site(deployment), Stream(StreamSettings(), deployment.topic("flows"), 0)
    site.start()
    # One label falls inside a chunk, and the last two at the very offset that was committed.
    for count, (start, end) in enumerate([(0, 2450), (2450, 2700), (2700, 2700)], 1):
        if flows := zeek_lines(unlabelled(TRAFFIC[start:end])):
            site.feed(TRAFFIC[start:end])
            stream.consume(flows, np.arange(start, end))
        deployment.produce("labels", [{"id": site.id(0, 2400 + count), "label": "attack"}])
        site.until(lambda count=count: site.metrics()["cumulative"]["labels"] == count)
        stream.teach(site.lessons()[-1:])
    site.worker.kill()
    assert [each.offset for (each,) in model_history(deployment.settings).values()] == [0]

    site.start()
    site.feed(TRAFFIC[2700:])
    stream.consume(zeek_lines(unlabelled(TRAFFIC[2700:])), np.arange(2700, 3000))
    assert same_weights(site.weights(), decode(stream.dump())["lanes"][0]["model"]["detector"])
    assert site.metrics()["cumulative"]["labels"] == 3


@given(st.lists(st.tuples(*[st.integers(0, 2**63 - 1)] * 2), max_size=64), st.booleans())
def test_steps_fit_an_offsets_metadata(steps, is_finishing):
    committed = Committed(7, Bookmark(3, 0, 12), is_finishing, tuple(Step(*step) for step in steps))
    assert len(committed.metadata) <= 4096
    assert Committed.parse(7, committed.metadata) == committed
