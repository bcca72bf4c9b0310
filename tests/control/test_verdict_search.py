import random

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.kafka.batches import Partition
from streamids.worker.labels import verdict_search
from streamids.worker.labels.verdict_search import GaveUpError, VerdictSearch

SOURCE = Partition("flows", 0)


def verdict(partition, offset):
    fields = {"score": float(offset), "anomaly": False, "warming_up": False}
    return orjson.dumps({"topic": "flows", "partition": partition, "offset": offset, **fields})


class Topic:
    def __init__(self, value_at, size):
        self._value_at, self.read_count = value_at, 0
        self.search = VerdictSearch(SOURCE, self._read, 0, size)

    def _read(self, start, stop):
        self.read_count += stop - start
        return [(offset, value) for offset in range(start, stop) if (value := self._value_at(offset))]


@given(
    st.lists(
        st.tuples(st.sampled_from(["own", "other", "marker", "skip", "junk"]), st.integers(1, 700)),
        max_size=15,
    ),
    st.integers(),
)
def test_it_finds_exactly_the_verdicts_that_are_there(runs, seed):
    values, present, flow = [], set(), 0
    for kind, length in runs:
        for _ in range(length):
            if kind == "own":
                present.add(flow)
            if kind != "skip":
                values.append({"own": verdict(0, flow), "other": verdict(1, flow), "junk": b"[1]"}.get(kind))
            flow += kind in ("own", "skip")
    rng, topic = random.Random(seed), Topic(values.__getitem__, len(values))
    for wanted in [0, flow - 1, flow, *(rng.randint(0, flow) for _ in range(10))]:
        found = topic.search.find(wanted, lambda: rng.randint(0, len(values)))
        assert (found and found["score"]) == (wanted if wanted in present else None)


def test_a_week_of_verdicts_takes_a_few_windows():
    topic = Topic(lambda offset: verdict(offset // 100 % 3, offset // 300 * 100 + offset % 100), 6 * 10**10)
    assert topic.search.find(12_345_678_901, lambda: 0)["score"] == 12_345_678_901
    assert topic.read_count <= 40 * verdict_search.WINDOW


def test_the_search_is_bounded_where_the_verdicts_are_all_of_other_partitions():
    topic = Topic(lambda offset: verdict(1, offset), 10**9)
    with pytest.raises(GaveUpError):
        topic.search.find(5, lambda: 10**8)
    assert topic.read_count <= verdict_search.BUDGET
