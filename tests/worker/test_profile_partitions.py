"""The profile stage's partitions without Kafka, under any order of batches, ticks, crashes and growth."""

import random
from concurrent.futures import Future
from functools import cache

import orjson
import pytest

from streamids.kafka.batches import Partition
from streamids.kafka.outbox import Outbox
from streamids.profiles.routing import routed
from streamids.worker.profiling.messages import decode, encode
from streamids.worker.profiling.partition_count import PartitionCount
from streamids.worker.profiling.stage import Profiling
from streamids.worker.settings import WorkerSettings
from tests.findings.records import (
    DAY,
    DOMAIN,
    HOUR,
    SERVER,
    Hunt,
    activity_of,
    browsing,
    conn,
    every,
    lookup,
    tls,
)

SETTINGS = WorkerSettings()
ACTIVITY = SETTINGS.kafka.topic("internal.activity")
DESKS = [f"10.0.1.{number}" for number in range(1, 17)]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    def at_once(_name, work):
        done = Future()
        done.set_result(work())
        return done

    monkeypatch.setattr("streamids.worker.profiling.joint_search.in_background", at_once)
    monkeypatch.setattr("streamids.findings.hunter.pause_after", lambda _seconds: 0)
    monkeypatch.setattr("streamids.worker.profiling.stage._AFTER_BACKLOG", 0)


class Stage:
    """Logs, tasks, snapshots and committed offsets. Each step is one transaction."""

    def __init__(self, count):
        self.published = []
        self.logs, self.tasks, self.saved, self.offsets = [], [], [], []
        self.grow(count)

    @property
    def standing(self):
        latest = {message["key"]: message for message in self.published}
        return {key: message for key, message in latest.items() if message["type"] == "finding"}

    def grow(self, count):
        for column, new in ((self.logs, list), (self.tasks, dict), (self.saved, tuple), (self.offsets, int)):
            column += [new() for _ in range(len(column), count)]
        for number in range(count):
            self.crash(number)

    def crash(self, number, is_new_topic=False):
        count = PartitionCount(SETTINGS.kafka)
        count.value = len(self.logs)
        task = self.tasks[number] = Profiling(SETTINGS, count, Partition(ACTIVITY, number))
        if self.saved[number]:
            saved, offset = self.saved[number]
            task.restore(saved)
            if is_new_topic:
                task.start_over()
            task.take(list(map(decode, self.logs[number][offset : self.offsets[number]])), Outbox({}))
        else:
            self.saved[number] = task.dump(), 0
        self.tick(number)

    def write(self, activities, count):
        for activity in activities:
            for number, part in routed(activity, count).items():
                self.logs[number].append(encode(part))

    def read(self, number, most=None):
        values, outbox = self.logs[number][self.offsets[number] :][:most], Outbox({})
        self.tasks[number].take(list(map(decode, values)), outbox)
        self.offsets[number] += len(values)
        self._commit(outbox)

    def tick(self, number, final=False):
        if self.tasks[number].tick(outbox := Outbox({}), final):
            self.saved[number] = self.tasks[number].dump(), self.offsets[number]
        self._commit(outbox)

    def go_round(self):
        for number in range(len(self.logs)):
            self.read(number)
            self.tick(number)

    def finish(self):
        self.go_round()
        for _ in range(30):
            if all([task.wind_up() for task in self.tasks]):  # noqa: C419
                break
            self.go_round()
        else:
            pytest.fail("the partitions never agreed")
        for number in range(len(self.logs)):
            self.tick(number, final=True)

    def _commit(self, outbox):
        for run in outbox.runs:
            if run.topic == ACTIVITY:
                self.logs[run.partition] += run.values
            else:
                self.published += map(orjson.loads, run.values)


def one_way(at, source, target, ports):
    """A NetFlow record, as nfdump writes it."""
    ends = {"src4_addr": source, "dst4_addr": target, "src_port": ports[0], "dst_port": ports[1]}
    times = dict.fromkeys(("first", "last"), f"2023-11-15T00:{at // 60:02.0f}:{at % 60:06.3f}")
    return (
        {"type": "FLOW", "proto": 6, "in_packets": 3, "in_bytes": 200, "tcp_flags": "...AP.SF"} | ends | times
    )


@cache
def stretches():
    """Most of this looks like an attack to whoever sees only some of the hosts."""
    records = [record for desk in DESKS[:6] for record in browsing(desk)]
    for place, desk in enumerate(DESKS):
        records += tls([conn(at + place, desk, "203.0.113.70") for at in every(900, 12)], "desk-updates.net")
        records += [conn(at + place, f"198.18.0.{place + 1}", "10.0.2.2", 22) for at in every(400, 1)]
    records += tls([conn(at, DESKS[0]) for at in every(300, 12)], DOMAIN)
    # One host looks up what another calls, and only late.
    records += [conn(at, DESKS[1], "203.0.113.80") for at in every(240, 12)]
    records += lookup(10 * HOUR, "api.github.com", ["203.0.113.80"], DESKS[7])
    records += [conn(5 * HOUR + at, DESKS[2], f"10.0.3.{at}", 445, state="S0") for at in range(1, 90)]
    records.sort(key=lambda record: record["ts"])
    # Unless each meets its call, a server's replies look like a scan.
    for at in range(30):
        desk, ports = f"10.0.4.{at + 1}", (4000 + at, 3389)
        records += [one_way(at, desk, "10.0.2.9", ports), one_way(at + 0.1, "10.0.2.9", desk, ports[::-1])]
    size = len(records) // 4 + 1
    return [records[start : start + size] for start in range(0, len(records), size)]


@cache
def findings_of_one_partition():
    """After each stretch."""
    hunt = Hunt()
    found = (hunt.add(stretch, "office").findings(least=0) for stretch in stretches())
    return [{each["key"]: orjson.loads(orjson.dumps(each)) for each in standing} for standing in found]


@pytest.mark.parametrize(("seed", "counts"), list(enumerate([(3, 3, 3, 3), (1, 1, 3, 3), (1, 2, 3, 4)])))
def test_only_the_findings_of_one_partition_are_ever_published(seed, counts):
    chance, stage, expected = random.Random(seed), Stage(counts[0]), findings_of_one_partition()
    for stretch, count in zip(stretches(), counts, strict=True):
        known_to_detect = len(stage.logs)
        if count > known_to_detect:
            stage.grow(count)
        stage.write(activity_of(stretch, "office"), known_to_detect)
        for _ in range(chance.choice([4, 30]) * count):
            number = chance.randrange(count)
            steps = [lambda number: stage.read(number, chance.randint(1, 6)), stage.tick, stage.crash]
            chance.choices(steps, [30, 30, 1])[0](number)
    stage.finish()
    assert {each["kind"] for each in expected[-1].values()} >= {"beacon", "scan", "password_guessing"}
    assert stage.standing == expected[-1]
    for message in stage.published:
        shown = message if message["type"] == "finding" else None
        assert shown in [standing.get(message["key"]) for standing in expected]
        assert shown or message["key"] not in expected[-1]


def test_growth_repeats_no_finding_and_then_all_goes_quiet():
    stage = Stage(1)
    stage.write([each for stretch in stretches() for each in activity_of(stretch, "office")], 1)
    stage.finish()
    published = list(stage.published)
    stage.grow(3)
    stage.finish()
    assert published
    assert stage.published == published
    assert all(task.status()["open_rows"] for task in stage.tasks)
    lengths = list(map(len, stage.logs))
    for _ in range(5):
        stage.go_round()
    assert list(map(len, stage.logs)) == lengths


def test_a_search_begins_again_when_rows_were_still_on_their_way_to_their_partition():
    stage, (first, *later) = Stage(3), stretches()
    stage.finish()
    stage.write(activity_of(first, "office"), 3)
    stage.write([each for stretch in later for each in activity_of(stretch, "office")], 1)
    stage.read(1)
    stage.tick(1)
    for _ in range(20):
        stage.go_round()
    assert stage.standing == findings_of_one_partition()[-1]
    assert len(stage.published) == len(stage.standing)


def test_what_expires_before_the_others_have_answered_is_still_searched():
    stage = Stage(2)
    stage.write(activity_of([conn(at) for at in every(300, 12)]), 2)
    for day in range(1, 12):
        stage.write(activity_of([conn(day * DAY + at, server="10.0.0.2") for at in range(30)]), 2)
    stage.finish()
    assert [each["peer"] for each in stage.standing.values()] == [SERVER]
    assert sum(task.status()["open_rows"] for task in stage.tasks) <= 10 * 30


def test_no_search_begins_during_a_backlog(monkeypatch):
    monkeypatch.setattr("streamids.worker.profiling.stage._AFTER_BACKLOG", HOUR)
    stage = Stage(2)
    stage.write([each._replace(is_backlog=True) for each in activity_of(stretches()[0])], 2)
    for _ in range(12):
        stage.go_round()
    assert not stage.published
    stage.finish()
    assert stage.published


def test_a_topic_that_is_made_again_with_fewer_partitions_is_followed():
    before, after = Stage(3), Stage(2)
    before.write(activity_of(stretches()[0]), 3)
    before.finish()
    for number in range(2):
        after.saved[number] = before.tasks[number].dump(), 0
        after.crash(number, is_new_topic=True)
    after.finish()
    kept, held = (sum(task.status()["open_rows"] for task in each.tasks[:2]) for each in (before, after))
    assert held == kept
