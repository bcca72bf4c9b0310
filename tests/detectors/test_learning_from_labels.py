"""What labels do to `adaptive`, on synthetic traffic and on public data."""

import jax
import numpy as np
import pytest

from benchmarks import labelled
from streamids.detectors.adaptive import requests, tuning
from streamids.detectors.building import build_detector
from streamids.detectors.contract import CHUNK, FREE_LABELS
from streamids.features.space import NO_CLASS, FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN, UNKNOWN

SPACE = FeatureSpace("synthetic", tuple(f"x{n}" for n in range(8)), ("kind",), (4,))
# What each class adds to an ordinary row's logarithms. The label-free half cannot see the last.
SHIFTS = np.array(
    [[4, 4, 0, 0, 0, 0, 0, 0], [0, 0, 4, 4, 0, 0, 0, 0], [0, 0, 0, 0, 4, 4, 0, 0], [0] * 7 + [0.6]]
)
LOUD, OTHER, UNTAUGHT, QUIET = range(4)


def table(size, kinds=(), share=0.1, seed=0):
    random = np.random.default_rng(seed)
    kind = np.where(random.random(size) < share, random.choice(kinds or [NO_CLASS], size), NO_CLASS)
    spread = np.array([0.3] * 7 + [0.1])
    logarithms = random.normal(4, spread, (size, 8)) + SHIFTS[kind] * (kind != NO_CLASS)[:, None]
    return Rows.blank(SPACE, size)._replace(
        numeric=np.exp(logarithms, dtype="f4"),
        codes=random.integers(0, 2, (size, 1), dtype="i4"),
        label=(kind != NO_CLASS).astype("i1"),
        attack_class=kind.astype("i4"),
    )


def unlabelled(rows):
    return rows._replace(
        label=np.full_like(rows.label, UNKNOWN), attack_class=np.full_like(rows.attack_class, -1)
    )


@pytest.fixture(scope="module")
def detector():
    return build_detector(SPACE, labelled.settings_for(0.01, 0).detection)


def warm(detector):
    return detector.run(detector.init(), unlabelled(table(3000, seed=1)))[0]


def scored(detector, state, rows):
    return detector.run(state, rows, learn=False)[1]


@pytest.mark.parametrize("highest", [0, 1])
@pytest.mark.parametrize("budget", [0, 0.003, 0.01, 0.6])
def test_requests_never_run_ahead_of_the_budget_nor_far_behind_it(budget, highest):
    choose = jax.jit(requests.choose, static_argnums=1)
    credit, asked, income = np.float32(0), 0, budget * CHUNK
    for number, acquisition in enumerate(np.random.default_rng(0).random((200, CHUNK), "f4"), 1):
        credit, requested = choose(credit, budget, acquisition * highest, np.uint32(number))
        asked += int(np.sum(np.asarray(requested)))
        assert (number - tuning.SAVED_CHUNKS - 2) * income - 2 <= asked <= number * income + 0.01


def test_it_asks_without_labels_and_mostly_about_what_is_strange(detector):
    rows = table(20_000, [LOUD], share=0.005)
    _, scores = detector.run(warm(detector), unlabelled(rows))
    assert 150 <= scores.requested.sum() <= 230
    assert rows.label[scores.requested].mean() > 0.25


def test_labels_that_it_did_not_request_change_nothing(detector):
    rows = table(6000, [LOUD, QUIET])
    _, honest = detector.run(detector.init(), rows)
    seen = honest.requested | (np.arange(rows.size) < FREE_LABELS)
    lies = rows._replace(
        label=np.where(seen, rows.label, 1 - rows.label), attack_class=np.where(seen, rows.attack_class, 7)
    )
    np.testing.assert_equal(detector.run(detector.init(), lies)[1], honest)


def test_a_few_labels_end_the_warm_up_and_find_what_novelty_cannot(detector):
    rows = table(10_000, [QUIET])
    state, taught = detector.run(detector.init(), rows)
    _, untaught = detector.run(detector.init(), unlabelled(rows))
    assert untaught.warming_up[FREE_LABELS]
    assert not taught.warming_up[FREE_LABELS:].any()
    assert untaught.anomaly[rows.label == ATTACK].mean() < 0.5
    assert labelled.error(rows.label, taught.anomaly) < 1
    assert detector.status(state)["classifier"]


def test_a_run_of_attack_labels_does_not_carry_over_to_ordinary_rows():
    detector = build_detector(SPACE, labelled.settings_for(1, 0).detection)
    state, _ = detector.run(detector.init(), table(3000).followed_by(table(20_000, [LOUD], share=1)))
    assert scored(detector, state, table(1000, seed=2)).anomaly.mean() < 0.01


def test_taught_classes_are_named_and_an_untaught_attack_is_flagged_with_no_class(detector):
    state, _ = detector.run(warm(detector), table(10_000, [LOUD, OTHER]))
    rows = table(3000, [LOUD, OTHER, UNTAUGHT], share=0.5, seed=2)
    scores = scored(detector, state, rows)
    for kind, name in ((LOUD, LOUD), (OTHER, OTHER), (UNTAUGHT, NO_CLASS)):
        of_kind = rows.attack_class == kind
        assert scores.anomaly[of_kind].all()
        assert (scores.attack_class[of_kind] == name).mean() > 0.9
    assert (scores.attack_class[~scores.anomaly] == NO_CLASS).all()


@pytest.mark.parametrize("count", [1, 5, 3000])
@pytest.mark.parametrize("label", [BENIGN, ATTACK])
def test_labels_on_alerts_alone_harm_no_other_verdict(detector, label, count):
    alerts = table(count, [LOUD], share=1, seed=3)
    if label == BENIGN:
        alerts = unlabelled(alerts)._replace(label=np.full(count, BENIGN, "i1"))
    rows = table(3000, [OTHER, UNTAUGHT], seed=4)
    before = scored(detector, warm(detector), rows).anomaly
    after = scored(detector, detector.teach(warm(detector), alerts, range(1, count + 1)), rows).anomaly
    assert before[rows.label == ATTACK].all()
    assert (after != rows.label).sum() <= (before != rows.label).sum()


def test_a_false_alarm_stays_stopped_after_thousands_of_other_labels(detector):
    def benign(rows):
        return unlabelled(rows)._replace(label=np.full(rows.size, BENIGN, "i1"))

    again = table(500, [LOUD], share=1, seed=5)
    assert scored(detector, warm(detector), again).anomaly.all()
    state = detector.teach(warm(detector), benign(table(4, [LOUD], share=1, seed=6)), range(1, 5))
    others = table(2000, [OTHER], share=0.5, seed=7).followed_by(benign(table(2000, [UNTAUGHT], share=1)))
    state = detector.teach(state, others, range(10, 10 + others.size))
    state, _ = detector.run(state, unlabelled(table(10_000, seed=8)))
    assert detector.status(state)["pinned_labels"] == tuning.PINNED
    assert scored(detector, state, again).anomaly.mean() <= 0.1


def test_a_withdrawn_label_leaves_no_trace_in_the_verdicts(detector):
    alert, rows = unlabelled(table(3, [LOUD], share=1)), table(1000, [LOUD], seed=2)
    state = detector.teach(warm(detector), alert._replace(label=np.full(3, BENIGN, "i1")), [1, 2, 3])
    state = detector.teach(state, alert, [1, 2, 3])
    np.testing.assert_equal(scored(detector, state, rows), scored(detector, warm(detector), rows))


@pytest.mark.parametrize(("name", "most"), [("kdd99", 0.5), ("nsl-kdd", 0.4 * 3.2)])
def test_one_label_in_a_hundred_is_enough_on_public_data(data, name, most):
    records = labelled.load(name)
    anomaly = labelled.verdicts(records, 0.01, 0)["anomaly"].to_numpy()
    assert labelled.error(records.frame["label"].to_numpy(), anomaly) <= most
