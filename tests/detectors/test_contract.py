"""What every detector in the registry must do."""

import jax
import numpy as np
import orjson
import pytest
from sklearn.metrics import roc_auc_score

from streamids.detectors.building import build_detector
from streamids.detectors.contract import CHUNK, Scores
from streamids.detectors.registry import DETECTORS, EVALUATE_ONLY
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import NO_CLASS, FeatureSpace, Rows
from streamids.pipeline import snapshot

SPACE = FeatureSpace("synthetic", tuple(f"x{n}" for n in range(6)), ("kind",), (5,))
SIZE = 6050


def synthetic_rows(seed, size=SIZE):
    """Benign at first; later, one row in ten is an attack that is plainly different."""
    random = np.random.default_rng(seed)
    attack = (random.random(size) < 0.1) & (np.arange(size) >= size // 2)
    numeric = random.normal(10, 1, (size, 6)) + 30 * attack[:, None] * (np.arange(6) < 3)
    codes = np.where(attack, 3, random.integers(0, 2, size))[:, None]
    classes = np.where(attack, 0, NO_CLASS)
    columns = numeric.astype("f4"), codes.astype("i4"), attack.astype("i1"), classes.astype("i4")
    return Rows(*columns, Rows.blank(SPACE, size).hosts)


ROWS = synthetic_rows(0)


@pytest.fixture(params=sorted(DETECTORS.keys() - EVALUATE_ONLY))
def detector(request):
    return build_detector(SPACE, DetectorSettings(detector=request.param))


def run(detector, rows, cuts=(), between=lambda state: state):
    """As the pipeline does: the rows of an open chunk come again."""
    state, done, parts = detector.init(), 0, []
    for cut in (*cuts, rows.size):
        start = done - done % CHUNK
        state, scores = detector.run(state, rows.take(slice(start, cut)))
        parts.append([column[done - start :] for column in scores])
        state, done = between(state), cut
    return state, Scores(*map(np.concatenate, zip(*parts, strict=True)))


def arrays(state):
    return [np.array(leaf) for leaf in jax.tree.leaves(state)]


def forms(state):
    return [(leaf.shape, leaf.dtype) for leaf in arrays(state)]


def test_it_ranks_plain_attacks_above_benign_rows(detector):
    _, scores = run(detector, ROWS)
    late = slice(SIZE * 3 // 4, None)
    assert not scores.warming_up[late].any()
    assert roc_auc_score(ROWS.label[late], scores.score[late]) > 0.95


def test_it_raises_nothing_while_it_warms_up(detector):
    _, scores = run(detector, ROWS)
    assert scores.warming_up[0]
    assert not (scores.anomaly & scores.warming_up).any()
    assert detector.status(detector.init())["warm_up"] == 0


def test_batches_and_restarts_change_no_verdict(detector):
    def restart(state):
        stored = snapshot.decode(snapshot.encode(arrays(state)))
        return jax.tree.unflatten(jax.tree.structure(detector.init()), stored)

    cuts = sorted(np.random.default_rng(1).integers(1, SIZE, 12).tolist())
    np.testing.assert_equal(run(detector, ROWS, cuts, restart)[1][:5], run(detector, ROWS)[1][:5])


def test_later_rows_change_no_earlier_verdict(detector):
    kept = 4530
    other = synthetic_rows(1).take(slice(kept, None))
    changed = ROWS.take(slice(kept)).followed_by(
        other._replace(label=1 - other.label, numeric=other.numeric * 9)
    )
    for before, after in zip(run(detector, ROWS)[1][:5], run(detector, changed)[1][:5], strict=True):
        np.testing.assert_equal(before[:kept], after[:kept])


def test_a_chunks_own_labels_do_not_reach_its_scores(detector):
    label = ROWS.label.copy()
    label[4500:4600] ^= 1
    flipped = run(detector, ROWS._replace(label=label))[1]
    np.testing.assert_equal(flipped.score[:4600], run(detector, ROWS)[1].score[:4600])


def test_scoring_without_learning_changes_nothing(detector):
    state, _ = run(detector, ROWS)
    before = arrays(state)
    state, _ = detector.run(state, synthetic_rows(2, 500), learn=False)
    np.testing.assert_equal(arrays(state), before)


def test_state_keeps_its_size(detector):
    state, _ = run(detector, ROWS)
    state = detector.teach(state, ROWS.take(slice(-7, None)), range(1, 8))
    assert forms(state) == forms(detector.init())
    assert orjson.loads(orjson.dumps(detector.status(state)))["warm_up"] == 1


def test_unknown_and_extreme_values_leave_it_working(detector):
    numeric = ROWS.numeric.copy()
    numeric[::37, 0], numeric[5::501, 1], numeric[9::701, 2], numeric[:, 5] = np.nan, 1e15, -1e15, np.nan
    _, scores = run(detector, ROWS._replace(numeric=numeric))
    assert np.isfinite(scores.threshold).all()
    assert np.isfinite(scores.score).all()
    assert not np.signbit(scores.score).any()
    assert scores.score[-1000:].std() > 0


def test_a_baseline_stands_in_for_warm_up(detector):
    baseline = ROWS.take(slice(2000))._replace(label=np.full(2000, -1, np.int8))
    _, scores = detector.run(detector.prime(detector.init(), baseline), ROWS.take(slice(-50, None)))
    assert not scores.warming_up.any()


def test_an_explanation_points_at_what_is_different(detector):
    state, _ = run(detector, ROWS.take(slice(SIZE // 2)))
    attacks = ROWS.take(np.flatnonzero(ROWS.label)[:5])
    share, expected = detector.explain(state, attacks)
    assert share.shape == expected.shape == (5, 7)
    assert set(share.argmax(axis=1)) <= {0, 1, 2, 6}
