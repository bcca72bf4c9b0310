import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, recall_score

from streamids.evaluation.baselines import Baselines
from streamids.evaluation.classes import MOST_CLASSES, ClassTally
from streamids.evaluation.traces import Timeline

runs = st.lists(st.tuples(st.sampled_from([-1, 0, 1]), st.integers(1, 180)), min_size=1, max_size=12)


@given(runs, st.lists(st.integers(0, 1500), max_size=6))
def test_baselines_see_only_earlier_chunks_however_batches_fall(runs, cuts):
    label = np.repeat(*zip(*runs, strict=True)).astype(np.int8)
    expected = np.full((2, len(label)), -1)
    for start in range(0, len(label), 100):
        if known := [value for value in label[:start].tolist() if value != -1]:
            expected[:, start : start + 100] = [[known.count(1) > known.count(0)], [known[-1]]]

    baselines = Baselines()
    guesses = np.hstack([baselines.guess(part) for part in np.split(label, sorted(cuts))])
    np.testing.assert_equal(guesses, expected)
    for guess, result in zip(expected, baselines.results().values(), strict=True):
        right = (guess == label)[(guess != -1) & (label != -1)]
        assert result["accuracy"] == (pytest.approx(right.mean()) if right.size else None)


def verdicts(actual, named):
    return pl.DataFrame(
        {
            "label": pl.Series([name != "benign" for name in actual], dtype=pl.Int8),
            "attack_class": pl.Series(
                [None if name == "benign" else name for name in actual], dtype=pl.String
            ),
            "anomaly": [name != "benign" for name in named],
            "likely_class": pl.Series([None if n in ("benign", "?") else n for n in named], dtype=pl.String),
        }
    )


def test_recall_and_macro_f1_agree_with_scikit_learn():
    random, classes = np.random.default_rng(0), ["a", "b", "c"]
    actual = random.choice(["benign", *classes], 2000)
    named = np.where(random.random(2000) < 0.6, actual, random.choice(["benign", "?", *classes], 2000))
    tally = ClassTally()
    for part in verdicts(actual.tolist(), named.tolist()).iter_slices(700):
        tally.add(part)
    results = tally.results()
    assert results["macro_f1"] == pytest.approx(f1_score(actual, named, labels=classes, average="macro"))
    assert results["classes"]["b"]["recall"] == pytest.approx(recall_score(actual == "b", named != "benign"))
    assert results["families"] is None


def test_a_detector_that_names_nothing_has_no_macro_f1():
    tally = ClassTally()
    tally.add(verdicts(["a", "benign"], ["?", "?"]))
    assert tally.results()["macro_f1"] is None


def test_endless_class_names_are_counted_together():
    tally = ClassTally()
    tally.add(verdicts([f"class {number}" for number in range(1000)], ["?"] * 1000))
    classes = tally.results()["classes"]
    assert len(classes) == MOST_CLASSES
    assert sum(entry["records"] for entry in classes.values()) == 1000


def test_a_timeline_keeps_every_count_in_its_place_as_it_grows():
    random, timeline = np.random.default_rng(0), Timeline()
    label, flagged = random.integers(-1, 2, 230_001, np.int8), random.random(230_001) < 0.5
    for start in range(0, len(label), 33_333):
        timeline.add(label[start : start + 33_333], flagged[start : start + 33_333])
    assert len(timeline.counts) <= 2048
    starts = np.arange(0, len(label), timeline.bucket)
    np.testing.assert_equal(
        timeline.counts[:, 2], np.add.reduceat((label == 1) & ~flagged, starts, dtype=int)
    )
