from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from streamids.detectors.contract import Scores
from streamids.metrics.prequential import Prequential
from streamids.pipeline import snapshot


def verdicts(size, seed, warm=0, unlabelled=0.2):
    random = np.random.default_rng(seed)
    truth = (random.random(size) < 0.3).astype(np.int8)
    score = np.round(random.lognormal(truth - 2.0), 2).astype(np.float32)  # rounded, to make ties
    warming_up = np.arange(size) < warm
    label = np.where(random.random(size) < unlabelled, -1, truth).astype(np.int8)
    threshold = np.full(size, 0.25, np.float32)
    anomaly = (score >= threshold) & ~warming_up
    return Scores(score, threshold, anomaly, warming_up, np.full(size, -1), np.zeros(size, bool)), label


def feed(metrics, scores, label, start=0, stop=None):
    part = slice(start, stop)
    return metrics.update(np.arange(len(label))[part], Scores(*(c[part] for c in scores)), label[part])


def assert_matches_scikit_learn(section, scores, label, part, tolerance):
    scored = ~scores.warming_up[part]
    judged = scored & (label[part] >= 0)
    truth, flagged, score = label[part][judged], scores.anomaly[part][judged], scores.score[part][judged]
    assert [section[n] for n in ("tn", "fp", "fn", "tp")] == list(sk.confusion_matrix(truth, flagged).ravel())
    assert section["accuracy"] == pytest.approx(sk.accuracy_score(truth, flagged))
    assert section["precision"] == pytest.approx(sk.precision_score(truth, flagged))
    assert section["recall"] == pytest.approx(sk.recall_score(truth, flagged))
    assert section["f1"] == pytest.approx(sk.f1_score(truth, flagged))
    assert section["kappa"] == pytest.approx(sk.cohen_kappa_score(truth, flagged))
    assert section["false_positive_rate"] == pytest.approx(1 - sk.recall_score(truth, flagged, pos_label=0))
    assert section["roc_auc"] == pytest.approx(sk.roc_auc_score(truth, score), abs=tolerance / 10)
    assert section["alert_rate"] == pytest.approx(scores.anomaly[part][scored].mean())
    assert section["labels"] == np.count_nonzero(label[part] >= 0)
    expected = np.quantile(scores.score[part][scored], [0.5, 0.9, 0.99], method="inverted_cdf")
    assert [section[f"score_p{p}"] for p in (50, 90, 99)] == pytest.approx(expected, rel=tolerance)


def test_every_report_agrees_with_scikit_learn():
    scores, label = verdicts(7300, seed=1, warm=100)
    metrics = Prequential()
    reports = feed(metrics, scores, label)
    assert [report["offset"] for report in reports] == list(range(199, 7300, 200))
    for report in reports[::5]:
        end = report["offset"] + 1
        assert_matches_scikit_learn(report["rolling"], scores, label, slice(max(end - 1000, 0), end), 1e-9)
        assert_matches_scikit_learn(report["cumulative"], scores, label, slice(0, end), 5e-3)
    assert metrics.current()["offset"] == 7299
    assert_matches_scikit_learn(metrics.current()["cumulative"], scores, label, slice(None), 5e-3)


def test_mean_window_f1_counts_a_window_without_attacks_as_zero():
    scores, label = verdicts(600, seed=2, unlabelled=0)
    label[200:400] = 0
    each = [sk.f1_score(label[i : i + 200], scores.anomaly[i : i + 200]) for i in (0, 200, 400)]
    assert each[1] == 0
    assert feed(Prequential(), scores, label)[-1]["cumulative"]["mean_window_f1"] == pytest.approx(
        np.mean(each)
    )


def test_what_is_undefined_is_null():
    scores, label = verdicts(400, seed=3, warm=200, unlabelled=1)
    warming, unlabelled = feed(Prequential(), scores, label)
    assert (
        warming["threshold"] is warming["rolling"]["alert_rate"] is warming["cumulative"]["score_p50"] is None
    )
    assert unlabelled["threshold"] == 0.25
    for section in (unlabelled["rolling"], unlabelled["cumulative"]):
        assert {name for name, value in section.items() if value is None} == {
            *("accuracy", "precision", "recall", "f1", "mean_window_f1"),
            *("false_positive_rate", "kappa", "roc_auc"),
        }


@given(st.lists(st.integers(0, 2500), max_size=6))
def test_reports_do_not_depend_on_batches_or_restarts(cuts):
    scores, label = verdicts(2500, seed=4, warm=300)
    metrics, reports = Prequential(), []
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        reports += feed(metrics, scores, label, start, stop)
        stored, metrics = snapshot.encode(metrics.dump()), Prequential()
        metrics.restore(snapshot.decode(stored))
    for found, expected in zip(reports, feed(Prequential(), scores, label), strict=True):
        for section in ("rolling", "cumulative"):
            assert found[section] == pytest.approx(expected[section])


def test_late_and_corrected_labels_count_as_if_they_had_come_on_time():
    scores, label = verdicts(1500, seed=5)
    late = Prequential()
    feed(late, scores, np.full(1500, -1, np.int8))
    for offset in np.flatnonzero(label >= 0):
        given_as = offset, scores.score[offset], scores.anomaly[offset], False
        late.relabel(*given_as, old=-1, new=1 - label[offset])
        late.relabel(*given_as, old=1 - label[offset], new=label[offset])
    assert_matches_scikit_learn(late.current()["cumulative"], scores, label, slice(None), 5e-3)
    assert_matches_scikit_learn(late.current()["rolling"], scores, label, slice(600, None), 1e-9)


@given(st.lists(st.integers(0, 9000), max_size=4))
def test_counting_without_reports_ends_in_the_same_report(cuts):
    scores, label = verdicts(9000, seed=2, warm=300)
    reporting, counting = Prequential(), Prequential()
    feed(reporting, scores, label)
    for start, stop in pairwise([0, *sorted(cuts), 9000]):
        counting.count(
            np.arange(start, stop), Scores(*(part[start:stop] for part in scores)), label[start:stop]
        )
    assert counting.current() == reporting.current()
