import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import Birch
from sklearn.svm import SVC

from streamids.detectors.birch.forest import FIRST_CLASS, NO_TREE, NORMAL, Forest
from streamids.detectors.birch.machines import Centres, Machines, Vote
from streamids.detectors.birch.settings import BirchSettings
from streamids.detectors.birch.tree import Clusters, Tree
from streamids.detectors.building import build_detector
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import NO_CLASS, FeatureSpace, Rows

SPACE = FeatureSpace("synthetic", ("a", "b", "c"), (), ())


def rows(size, raised=None, label=0, attack_class=NO_CLASS, seed=0):
    numeric = np.random.default_rng(seed).uniform(0, 3, (size, 3)) + 900 * (np.arange(3) == raised)
    labels, classes = np.full(size, label, "i1"), np.full(size, attack_class, "i4")
    return Rows.blank(SPACE, size)._replace(numeric=numeric.astype("f4"), label=labels, attack_class=classes)


def detector(name="birch-svm", inline_labels="all", **options):
    chosen = DetectorSettings(detector=name, inline_labels=inline_labels, birch=BirchSettings(**options))
    return build_detector(SPACE, chosen)


def test_a_tree_stored_between_batches_is_the_one_scikit_learn_grows():
    points = np.random.default_rng(0).random((3000, 4))
    clusters = Clusters.blank(0, 4)
    for batch in np.split(points, 6):
        clusters = Tree(clusters, 0.15, 40).add_points(batch).clusters()
    assert clusters.leaf.max() > 3
    whole = Birch(threshold=0.15, branching_factor=40, n_clusters=None).fit(points)
    np.testing.assert_allclose(clusters.centre, whole.subcluster_centers_)


@settings(max_examples=8)
@given(st.integers(0, 99), st.sampled_from([3, 12, 160]))
def test_the_bound_coarsens_the_trees_and_loses_no_record(seed, branching):
    options = BirchSettings(birch_centres=100, birch_threshold=0.07, birch_branching=branching)
    random = np.random.default_rng(seed)
    positions, tree = random.random((200, 3)), random.choice([NORMAL, FIRST_CLASS], 200).astype("i1")
    forest = Forest.empty(SPACE, options)
    for half in (slice(100), slice(100, None)):
        forest = forest.grown(positions[half], tree[half], options)
    assert forest.coarseness.max() > 1
    for number in (NORMAL, FIRST_CLASS):
        clusters = forest.clusters.take(forest.tree == number)
        total = clusters.records @ clusters.centre
        np.testing.assert_allclose(total, positions[tree == number].sum(axis=0), rtol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_the_vote_is_any_of_scikit_learns_machines(kernel):
    random = np.random.default_rng(0)
    points, tested = random.random((2, 300, 3))
    tree = np.select([points[:, 0] > 0.7, points[:, 1] > 0.7], [FIRST_CLASS, FIRST_CLASS + 1], NORMAL)
    tree[::10] = NO_TREE
    options = BirchSettings(svm_kernel=kernel, svm_gamma=2, svm_c=5, svm_class_weight="equal")
    centres = Centres(points, tree.astype("i1"), np.ones(300, int))
    score, family = Vote(Machines.fitted(centres, 0.5, options), centres)(tested)
    used = tree != NO_TREE
    decisions = [
        SVC(kernel=kernel, gamma=2, C=5, coef0=1)
        .fit(points[used], tree[used] == number)
        .decision_function(tested)
        for number in (FIRST_CLASS, FIRST_CLASS + 1)
    ]
    np.testing.assert_equal(score >= 1, np.max(decisions, axis=0) >= 0)
    np.testing.assert_equal(family, np.argmax(decisions, axis=0))


def test_machines_change_only_on_the_schedule():
    hybrid, probe, fitted_at = detector(birch_refit=500), rows(1, raised=1), []
    state, last = hybrid.init(), 0
    for chunk in range(1, 21):
        state, _ = hybrid.run(state, rows(100, seed=chunk))
        if (score := hybrid.run(state, probe)[1].score[0]) != last:
            fitted_at.append(chunk * 100)
        last = score
    assert fitted_at == [200, 400, 800, 1300, 1800]
    assert state.forest.clusters.records.sum() == 1800


def test_a_corrected_label_undoes_the_first():
    hybrid = detector(birch_threshold=0.1)
    trained = hybrid.fit(hybrid.init(), rows(500).followed_by(rows(100, 0, 1, 0)))
    odd = rows(1, raised=2)

    def taught(*labels):
        state = jax.tree.map(np.copy, trained)
        for label in labels:
            state = hybrid.teach(state, rows(1, 2, label, 5 if label else NO_CLASS), [77])
        return hybrid.run(state, odd)[1]

    assert (taught(1).anomaly[0], taught(1).attack_class[0]) == (True, 5)
    assert not taught(1, 0).anomaly[0]
    assert taught(1, 0).score == taught(0).score


def test_without_labels_a_long_attack_does_not_become_normal():
    hybrid = detector("birch-ocsvm")
    _, scores = hybrid.run(hybrid.init(), rows(1000, label=-1).followed_by(rows(9000, raised=0, label=-1)))
    assert scores.anomaly[1000:].all()
    assert not hybrid.status(hybrid.init()).get("needs_labels")


def test_with_no_labels_the_supervised_form_says_that_it_needs_them():
    hybrid = detector()
    state, scores = hybrid.run(hybrid.init(), rows(1000, label=-1))
    assert scores.warming_up.all()
    assert hybrid.status(state)["needs_labels"]


def test_labels_that_it_did_not_ask_for_are_not_learnt():
    hybrid = detector(inline_labels="requested")
    state, scores = hybrid.run(hybrid.init(), rows(800))
    assert scores.requested.sum() == 8
    assert state.forest.clusters.records.sum() == 200 + 6


def test_a_stored_model_scores_as_it_was_fitted_under_other_settings():
    hybrid, other = detector(), detector(birch_scaling="min-max", svm_kernel="linear", svm_gamma=9)
    state = hybrid.fit(hybrid.init(), rows(500).followed_by(rows(100, 0, 1, 0)))
    np.testing.assert_equal(other.run(state, rows(50, 1))[1], hybrid.run(state, rows(50, 1))[1])


def test_one_early_label_does_not_end_warm_up():
    hybrid = detector("birch-ocsvm")
    _, scores = hybrid.run(hybrid.teach(hybrid.init(), rows(1), [1]), rows(300, label=-1))
    assert scores.warming_up[:200].all()
    assert not scores.warming_up[200:].any()
