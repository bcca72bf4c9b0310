"""What `adaptive` must do with no labels, on synthetic tables."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from streamids.detectors.adaptive.reservoir import Reservoir
from streamids.detectors.adaptive.settings import AdaptiveSettings
from streamids.detectors.adaptive.threshold import Histogram
from streamids.detectors.adaptive.tuning import WARM_UP
from streamids.detectors.building import build_detector
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.records import ATTACK, BENIGN

NUMERIC = ("sent", "received", "packets", "seconds", "peers", "constant", "zero")
SPACE = FeatureSpace("synthetic", NUMERIC, ("service", "state"), (8, 5), optional=("state",))
SENT, RECEIVED, PACKETS, SECONDS, PEERS, CONSTANT, ZERO, SERVICE, STATE = range(9)
TYPICAL = np.array([[60, 120, 2, 1, 20], [900, 20_000, 30, 8, 6], [4000, 3000, 15, 40, 2]])


def traffic(size, seed=0):
    """Three services, used by 200 clients."""
    random = np.random.default_rng(seed)
    service = random.choice(3, size, p=[0.5, 0.35, 0.15])
    spread = random.lognormal(0, 0.5, (size, 1)) * random.lognormal(0, 0.35, (size, 5))
    rows = Rows.blank(SPACE, size)
    rows.numeric[:, :CONSTANT], rows.numeric[:, CONSTANT] = TYPICAL[service] * spread, 64
    rows.codes[:, 0], rows.codes[:, 1] = service, np.where(service == 0, 1, 2)
    rows.hosts[:, 0] = random.integers(1, 201, size)
    return rows


def with_attack(rows, share, seed=0):
    """One client probes a service that nobody uses. Returns the rows, and which are the attack's."""
    attack = np.random.default_rng([seed, 1]).random(rows.size) < share
    rows.numeric[attack, :CONSTANT] = np.array([40, 0, 1, 0, 900]) * (
        1 + rows.numeric[attack, :CONSTANT] % 0.2
    )
    rows.codes[attack], rows.hosts[attack] = (5, 3), 999
    return rows, attack


def adaptive(space=SPACE, labels="none", **options):
    settings = DetectorSettings(
        detector="adaptive", inline_labels=labels, adaptive=AdaptiveSettings(**options)
    )
    return build_detector(space, settings)


def after(baseline, rows, **options):
    detector = adaptive(**options)
    state, scores = detector.run(detector.prime(detector.init(), baseline), rows)
    return scores, detector.status(state)


@pytest.mark.parametrize("rate", [0.001, 0.01, 0.05])
def test_the_false_alarm_rate_that_is_set_is_the_one_that_results(rate):
    scores, _ = after(traffic(5000), traffic(100_000, 1), false_alarm_rate=rate)
    assert rate / 2 < scores.anomaly.mean() < rate * 1.3


def test_a_changed_false_alarm_rate_applies_at_once_to_a_stored_model():
    state = adaptive().prime(adaptive().init(), traffic(5000))
    _, scores = adaptive(false_alarm_rate=0.05).run(state, traffic(5000, 1), learn=False)
    assert 0.03 < scores.anomaly.mean() < 0.07


def test_by_default_steady_traffic_raises_next_to_nothing_and_is_not_drift():
    scores, status = after(traffic(5000), traffic(100_000, 1))
    assert scores.anomaly.mean() < 0.002
    assert not status["drift"]


def test_sparse_traffic_shows_progress_and_still_gets_scores():
    detector, rows, progress = adaptive(), traffic(WARM_UP + 100), []
    state = detector.init()
    for start in range(0, WARM_UP, 100):
        state, scores = detector.run(state, rows.take(slice(start, start + 100)))
        assert scores.warming_up.all()
        assert (scores.score > 0).all()
        progress.append(detector.status(state)["warm_up"])
    assert progress == pytest.approx(np.arange(1, 11) / 10)
    assert not detector.run(state, rows.take(slice(-1, None)))[1].warming_up.any()


def test_a_baseline_of_a_few_rows_only_shortens_the_warm_up():
    scores, status = after(traffic(150), traffic(500, 1))
    assert scores.warming_up.all()
    assert status["warm_up"] == pytest.approx(0.6)


@pytest.mark.parametrize(("feature", "value"), [(CONSTANT, 63), (CONSTANT, 70), (ZERO, 0.05)])
def test_a_constant_feature_that_moves_a_little_gets_no_top_score(feature, value):
    rows = traffic(5000, 1)
    rows.numeric[:, feature] = value
    assert after(traffic(2000), rows)[0].anomaly.mean() < 0.005


def test_a_small_move_is_no_anomaly_even_if_nothing_has_ever_moved():
    same = traffic(1).take(np.zeros(2000, int))
    assert not after(same, same._replace(numeric=same.numeric * 1.03))[0].anomaly.any()
    assert after(same, same._replace(numeric=same.numeric * 30))[0].anomaly.all()


@pytest.mark.parametrize("share", [0.002, 0.05, 0.5, 1])
def test_an_attack_never_becomes_normal(share):
    rows, attack = with_attack(traffic(300_000, 1), share)
    scores, _ = after(traffic(2000), rows)
    assert scores.anomaly[attack].all()
    assert scores.anomaly[~attack].sum() <= 0.003 * (~attack).sum()


def test_a_mild_attack_in_a_table_with_no_hosts_never_becomes_normal_either():
    baseline, rows = traffic(5000), traffic(300_000, 1)
    attack = np.random.default_rng(2).random(rows.size) < 0.1
    rows.numeric[attack], rows.codes[attack], rows.hosts[:] = (*TYPICAL[0], 64, 0.45), (0, 1), 0
    scores, _ = after(baseline, rows)
    assert 1 < np.median(scores.score[attack][:1000]) < 1.5
    assert scores.anomaly[attack][-1000:].mean() > 0.9


def test_every_chunk_is_tested_and_then_gives_a_training_step():
    detector, rows = adaptive(), traffic(100, 2)
    state, _ = detector.run(detector.init(), traffic(40_000))
    steps = int(state.novelty.denoiser.adam[0].count)
    state, untrained = detector.run(state, rows, learn=False)
    state, tested = detector.run(state, rows)
    np.testing.assert_equal(tested.score, untrained.score)
    assert state.novelty.denoiser.adam[0].count == steps + 1


@pytest.mark.parametrize("share", [0, 0.3])
def test_it_follows_gradual_change_even_under_attack(share):
    rows = traffic(150_000, 1)
    rows.numeric[:, [SENT, RECEIVED]] *= np.geomspace(1, 100, rows.size)[:, None]
    rows, attack = with_attack(rows, share)
    scores, _ = after(traffic(5000), rows)
    assert scores.anomaly[attack].all()
    assert scores.anomaly[~attack].mean() < 0.02

    detector = adaptive()
    _, frozen = detector.run(detector.prime(detector.init(), traffic(5000)), rows, learn=False)
    assert frozen.anomaly[~attack].mean() > 0.2


def new_service(size, clients):
    rows = traffic(size, 1)
    new = (np.random.default_rng(2).random(size) < 0.1) & (rows.codes[:, 0] == 1)
    rows.codes[new, 0], rows.hosts[new, 0] = 4, np.random.default_rng(3).choice(clients, new.sum())
    return rows, new


@pytest.mark.parametrize(
    ("clients", "learnt"),
    [(range(1, 201), True), (range(1, 3), False), (range(1000, 1200), False)],
    ids=["regulars", "two regulars", "newcomers"],
)
def test_a_new_service_is_learnt_only_if_many_regular_clients_use_it(clients, learnt):
    rows, new = new_service(100_000, clients)
    flagged = after(traffic(5000), rows)[0].anomaly[new]
    assert flagged[:20].mean() > 0.9
    assert flagged[-500:].mean() == pytest.approx(0 if learnt else 1, abs=0.05)


def test_an_abrupt_change_is_reported_as_drift_with_its_feature():
    rows = traffic(5000, 1)
    rows.numeric[:, SECONDS] *= 30
    _, status = after(traffic(5000), rows)
    assert status["drift"]
    assert status["drift_features"][0] == "seconds"


def test_benign_labels_get_any_change_learnt_and_attack_labels_none():
    def later_score(label):
        rows, attack = with_attack(traffic(20_000, 1), 0.3)
        rows.label[attack] = label
        detector = adaptive(labels="all")
        state, _ = detector.run(detector.prime(detector.init(), traffic(2000)), rows)
        without_labels = state._replace(supervised=detector.init().supervised)
        return np.median(detector.run(without_labels, rows.take(attack), learn=False)[1].score)

    assert later_score(BENIGN) < 1 < later_score(ATTACK)


def without(rows, features):
    rows.numeric[:, [feature for feature in features if feature < SERVICE]] = np.nan
    rows.codes[:, 1] *= STATE not in features
    return rows


@pytest.mark.parametrize("features", [[SECONDS], [STATE], [RECEIVED, PACKETS, STATE]])
def test_a_field_that_a_sensor_stops_or_starts_giving_is_no_attack(features):
    stops, _ = after(traffic(3000), without(traffic(30_000, 1), features))
    starts, _ = after(without(traffic(3000), features), traffic(30_000, 1))
    assert stops.anomaly.mean() < 0.01
    assert starts.anomaly.mean() < 0.01


def test_one_wild_value_in_the_baseline_does_not_blind_a_feature():
    baseline, rows = traffic(400), traffic(100, 1)
    baseline.numeric[7, PEERS] = 1e15
    rows.numeric[:5, PEERS] = 20_000
    assert after(baseline, rows)[0].anomaly[:5].all()


def test_attacks_in_the_baseline_still_rank_high():
    rows, attack = with_attack(traffic(20_000, 1), 0.3)
    scores, _ = after(with_attack(traffic(2000), 0.05)[0], rows)
    assert roc_auc_score(attack, scores.score) > 0.9


def test_scores_keep_rising_with_the_size_of_an_anomaly():
    rows = traffic(1).take(np.zeros(4, int))
    rows.numeric[:, SENT] *= [1e2, 1e4, 1e6, 1e8]
    assert (np.diff(after(traffic(2000), rows)[0].score) > 0.1).all()


def test_an_explanation_gives_the_odd_feature_and_its_usual_value():
    detector, rows = adaptive(), traffic(200, 1)
    rows = rows.take(rows.codes[:, 0] == 1)
    rows.numeric[:, SENT] = 1e9
    share, expected = detector.explain(detector.prime(detector.init(), traffic(2000)), rows)
    assert (share[:, SENT] > 0.9 * share.sum(axis=1)).all()
    assert 450 < np.median(expected[:, SENT]) < 1800


def test_a_table_of_numbers_alone_or_categories_alone_is_enough():
    rows, attack = with_attack(traffic(3000, 1), 0.05)
    for space, emptied in [
        (replace(SPACE, categorical=(), slots=(), optional=()), "codes"),
        (replace(SPACE, numeric=()), "numeric"),
    ]:
        baseline, stream = (
            r._replace(**{emptied: getattr(r, emptied)[:, :0]}) for r in (traffic(1000), rows)
        )
        detector = adaptive(space)
        state, scores = detector.run(detector.prime(detector.init(), baseline), stream)
        assert scores.anomaly[attack].all()
        assert np.isfinite(detector.explain(state, stream.take(attack))).all()


@jax.jit
def thresholds(errors):
    histogram = Histogram.empty().add(errors, np.ones(len(errors), np.float32))
    return [histogram.threshold(rate) for rate in (0.49, 0.1, 0.03, 0.02, 0.01, 1e-3, 1e-9)]


@given(st.lists(st.floats(0, 1e3, width=32), min_size=1))
def test_a_lower_false_alarm_rate_never_lowers_the_threshold(errors):
    assert (np.diff([0, *thresholds(np.resize(np.float32(errors), 100))]) >= -1e-4).all()


@pytest.mark.parametrize(("clients", "slots"), [([7], 1), (range(1, 51), 50), ([999], 0), ([0], 0)])
def test_mild_anomalies_get_one_slot_of_the_reservoir_for_each_known_client(clients, slots):
    add, every = jax.jit(Reservoir.add), np.ones(100, bool)
    reservoir, normal, odd = Reservoir.empty(SPACE), traffic(100), traffic(100)
    normal.hosts[:, 0], odd.hosts[:, 0], odd.numeric[:] = np.arange(100), np.resize(clients, 100), -1
    for key in np.arange(30, dtype=np.uint32):
        reservoir = add(reservoir, normal, every, ~every, key)
    for key in np.arange(30, dtype=np.uint32):
        reservoir = add(reservoir, odd, ~every, every, key)
    assert 0.9 * slots <= (np.asarray(reservoir.numeric)[:, 0] == -1).sum() <= slots
