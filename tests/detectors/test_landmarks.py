"""Records that are each only a little odd, but make up most of a table's traffic. All are synthetic."""

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.detectors.adaptive.landmarks import LOOKED_AT, SIZE, Landmarks, Points
from streamids.detectors.adaptive.normality import Normality
from streamids.detectors.adaptive.settings import AdaptiveSettings
from streamids.detectors.adaptive.units import Units
from streamids.detectors.registry import build_detector
from streamids.detectors.settings import DetectorSettings
from streamids.features.space import FeatureSpace, Rows
from streamids.formats.records import BENIGN

FEATURES = 16
SPACE = FeatureSpace("synthetic", tuple(f"x{n}" for n in range(FEATURES)), ("service",), (4,))
SERVICES = np.random.default_rng(0).normal(8, 1, (4, FEATURES))
RARE = 3


def rows_of(logs, service):
    rows = Rows.blank(SPACE, len(logs))
    rows.numeric[:], rows.codes[:, 0] = np.expm1(logs), service
    return rows


def traffic(size, seed, shares=(0.5, 0.3, 0.2, 0), strays=0.05):
    """Busy services, of which one record in twenty strays, as in real traffic."""
    random = np.random.default_rng(seed)
    service = random.choice(4, size, p=shares)
    spread = np.where(random.random((size, 1)) < strays, 0.8, 0.2)
    return rows_of(SERVICES[service] + spread * random.normal(size=(size, FEATURES)), service)


def exploits(size, seed):
    """They stray no further than that, each in its own direction."""
    random = np.random.default_rng(seed)
    service = random.integers(0, RARE, size)
    return rows_of(SERVICES[service] + 0.7 * random.normal(size=(size, FEATURES)), service)


def flood(size):
    return rows_of(np.tile(SERVICES[0] + 3 * (np.arange(FEATURES) < 6), (size, 1)), 0)


def primed(baseline=None, labels="none", **options):
    settings = DetectorSettings(inline_labels=labels, adaptive=AdaptiveSettings(**options))
    detector = build_detector(SPACE, settings)
    return detector, detector.prime(detector.init(), baseline or traffic(5000, 0))


def test_mild_anomalies_are_flagged_for_as_long_as_they_are_most_of_the_traffic():
    detector, state = primed()
    state, scores = detector.run(state, exploits(200_000, 1))
    assert scores.anomaly[:200].mean() < 0.05
    assert scores.anomaly[1500:].reshape(5, -1).mean(axis=1).min() > 0.9
    status = detector.status(state)
    assert status["strangers"] > 0.9
    assert status["drift"]


def test_as_a_large_minority_they_are_neither_flagged_nor_learnt():
    detector, state = primed()
    mixed = exploits(70_000, 1).followed_by(traffic(130_000, 2))
    state, scores = detector.run(state, mixed.take(np.random.default_rng(3).permutation(mixed.size)))
    assert scores.anomaly.mean() < 0.01
    assert detector.run(state, exploits(5000, 4))[1].anomaly[1500:].mean() > 0.9


def test_the_boost_ends_a_few_chunks_after_the_attack():
    detector, state = primed()
    state, _ = detector.run(state, exploits(3000, 1))
    _, scores = detector.run(state, traffic(1000, 2))
    assert np.median(scores.score[:100]) > 2 * np.median(scores.score[300:400])
    assert scores.anomaly[300:].mean() < 0.005


def test_a_model_frozen_during_an_attack_does_not_keep_the_boost():
    detector, state = primed()
    state, _ = detector.run(state, exploits(3000, 1))
    _, scores = detector.run(state, traffic(3000, 2), learn=False)
    assert scores.anomaly.mean() < 0.005


def test_records_labelled_benign_are_no_strangers():
    detector, state = primed(labels="all")
    rows = exploits(1000, 1)
    rows.label[:] = BENIGN
    assert detector.status(detector.run(state, rows)[0])["strangers"] == 0


def test_a_few_benign_labels_speak_for_the_strangers_like_them():
    detector, state = primed(labels="requested")
    rows = traffic(1000, 1).followed_by(exploits(20_000, 2))
    rows.label[:] = BENIGN
    assert detector.status(detector.run(state, rows)[0])["strangers"] < 0.4


def test_a_modest_shift_of_all_records_is_not_boosted_and_is_learnt():
    detector, state = primed()
    shifted = traffic(100_000, 1)
    shifted.numeric[:] *= np.exp(0.4 * (-1) ** np.arange(FEATURES))
    _, scores = detector.run(state, shifted)
    assert scores.anomaly.mean() < 0.01
    assert np.median(scores.score[-5000:]) < 0.7 * np.median(scores.score[:5000])


@pytest.mark.parametrize("size", [60_000, 200_000])
def test_traffic_that_grows_more_varied_by_degrees_is_followed(size):
    detector, state = primed()
    rows, noise = traffic(size, 1), np.random.default_rng(2).normal(size=(size, FEATURES))
    rows.numeric[:] *= np.exp(np.linspace(0, 0.7, size)[:, None] * noise)
    assert detector.run(state, rows)[1].anomaly.mean() < 0.01


def remembered(state):
    landmarks = state.watch.landmarks
    return Points._make(map(np.asarray, landmarks.points)).take(slice(int(landmarks.size)))


def test_a_rare_service_is_remembered_after_the_sample_has_lost_it():
    detector, state = primed(traffic(2000, 0, strays=0).followed_by(traffic(3, 1, (0, 0, 0, 1))))
    state, _ = detector.run(state, traffic(200_000, 2, strays=0))
    assert RARE not in state.history.sample.codes
    assert RARE in remembered(state).codes


def test_a_flood_in_the_baseline_does_not_vouch_for_the_next():
    _, state = primed(traffic(4750, 0).followed_by(flood(250)))
    from_flood = np.abs(remembered(state).logs - np.log1p(flood(1).numeric)).max(axis=1)
    assert from_flood.min() > 1


@pytest.mark.parametrize("share", [0.7, 0.95])
def test_a_flagged_flood_casts_no_doubt_on_the_records_beside_it(share):
    detector, state = primed()
    rows, attack = traffic(20_000, 1), np.random.default_rng(2).random(20_000) < share
    rows.numeric[attack], rows.codes[attack] = flood(1).numeric, 0
    _, scores = detector.run(state, rows)
    assert scores.anomaly[attack].all()
    assert scores.anomaly[~attack].mean() < 0.005


@pytest.mark.parametrize(("value", "strange"), [(np.nan, False), (0, True)])
def test_a_number_that_is_not_given_makes_no_stranger(value, strange):
    points = Points(jnp.full((SIZE, FEATURES), 3.0), jnp.zeros((SIZE, 1), int))
    landmarks = Landmarks(points, np.int32(1), np.float32(1), np.float32(0))
    chunk, none = points.take(slice(100)), jnp.zeros(100, bool)
    chunk = chunk._replace(logs=chunk.logs.at[:, 0].set(value))
    assert (landmarks.observe(Units.blank(SPACE), chunk, none, none, jnp.uint32(0)).strangers > 0) == strange


def test_traffic_too_varied_to_remember_keeps_its_false_alarm_rate():
    """The autoencoder fits this closely, yet hardly any two records are alike."""
    space = FeatureSpace("synthetic", tuple(f"x{n}" for n in range(80)), (), ())
    random, rows = np.random.default_rng(0), Rows.blank(space, 25_000)
    rows.numeric[:] = np.expm1(12 + random.normal(size=(rows.size, 12)) @ random.normal(0, 0.5, (12, 80)))
    settings = DetectorSettings(adaptive=AdaptiveSettings(false_alarm_rate=0.01))
    detector = build_detector(space, settings)
    state = detector.prime(detector.init(), rows.take(slice(5000)))
    _, scores = detector.run(state, rows.take(slice(5000, None)))
    assert scores.anomaly.mean() < 0.02


@given(
    st.integers(0, 2**32 - 1), st.lists(st.integers(1, LOOKED_AT), min_size=1, max_size=3), st.floats(0.01, 3)
)
def test_landmarks_are_rows_of_the_sample_and_cover_most_of_it(seed, sizes, usual_error):
    random, landmarks, given_rows = np.random.default_rng(seed), Landmarks.empty(SPACE), set()
    model = Normality.untrained(SPACE, 0)._replace(units=Units.blank(SPACE), usual_error=usual_error)
    for size in sizes:
        logs = random.normal(size=(size, FEATURES)).astype(np.float32)
        normal = Points(logs, np.zeros((size, 1), np.int32))
        landmarks = landmarks.extend(model, normal, normal.take(slice(0)), random)
        kept = landmarks.points.logs[: landmarks.size]
        given_rows |= {row.tobytes() for row in logs}
        assert 0 < landmarks.size <= SIZE
        assert {row.tobytes() for row in kept} <= given_rows
        nearest = ((logs[:, None] - kept) ** 2).sum(axis=2).min(axis=1)
        assert (nearest <= landmarks.reach + 1e-3).sum() >= int(0.8 * size)


def test_a_young_model_calls_nothing_a_stranger():
    detector, _ = primed()
    state, _ = detector.run(detector.init(), traffic(3000, 0).followed_by(exploits(700, 1)))
    assert detector.status(state)["strangers"] == 0
