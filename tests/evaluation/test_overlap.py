import threading
from contextlib import closing
from itertools import count

import pytest

from streamids.evaluation.overlap import overlapped


def test_work_runs_beside_the_fetching_and_results_keep_their_order():
    third_fetched = threading.Event()

    def items():
        yield from (0, 1)
        third_fetched.set()
        yield from range(2, 50)

    def work(item):
        assert third_fetched.wait(60)
        return -item

    assert list(overlapped(work, items(), 2)) == [-item for item in range(50)]


def test_it_fetches_only_so_far_ahead_and_closing_stops_the_thread():
    items, before = count(), set(threading.enumerate())
    with closing(overlapped(str, items, 3)) as results:
        assert [next(results) for _ in range(10)][-1] == "9"
    assert next(items) <= 13
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("fails_in", ["fetching", "work"])
def test_an_error_comes_after_the_results_before_it(fails_in):
    items = map(int, ["1", "2", "x", "4"]) if fails_in == "fetching" else ["1", "2", "x", "4"]
    results = overlapped(int, items, 8)
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ValueError, match="'x'"):
        next(results)
    assert list(results) == []
