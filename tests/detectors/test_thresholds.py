import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamids.detectors import thresholds


def chunk(errors, label, beta=1.18):
    errors, label = np.array(errors, np.float32), np.array(label)
    return thresholds.Tested(errors, label == 0, label == 1, beta)


def test_nat_keeps_the_largest_normal_error():
    assert thresholds.nat(0.2, chunk([0.1, 0.3, 0.9], [0, 0, 1])) == pytest.approx(0.3)
    assert thresholds.nat(0.5, chunk([0.1, 0.3, 0.9], [0, 0, 1])) == pytest.approx(0.5)


def test_natd_decays_unless_it_is_raised():
    assert thresholds.natd(0.2, chunk([0.1, 0.3], [0, 0])) == pytest.approx(0.3)
    assert thresholds.natd(0.5, chunk([0.1, 0.3], [0, 0])) == pytest.approx(0.45)
    assert thresholds.natd(0.5, chunk([0.9, 0.9], [1, 1])) == pytest.approx(0.45)


def test_sat_keeps_its_threshold_without_a_normal_record():
    assert thresholds.sat(0.5, chunk([0.1, 0.9], [1, 1])) == pytest.approx(0.5)


@given(st.integers(0, 10**6))
def test_sat_finds_what_trying_every_step_finds(seed):
    random = np.random.default_rng(seed)
    label = random.choice([-1, 0, 1], 100)
    tested = chunk(random.gamma(2 + 2 * (label == 1), 0.02), label)
    normal = tested.errors[tested.normal].astype(float)
    candidates = np.arange(normal.mean() + 3 * normal.std(), normal.mean(), -0.001)
    right = [np.sum((tested.errors >= candidate * tested.beta) == label) for candidate in candidates]
    assert jax.jit(thresholds.sat)(0.0, tested) == pytest.approx(candidates[np.argmax(right)], abs=1e-5)
