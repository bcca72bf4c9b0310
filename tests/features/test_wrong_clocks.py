import numpy as np
import polars as pl
import pytest

from streamids.features.flow import FlowFeatures
from streamids.features.settings import FeatureSettings
from streamids.pipeline import snapshot
from streamids.synthetic import attacks, scenarios
from streamids.synthetic.connections import DAY, HOUR, dotted, written_at
from streamids.synthetic.office import START
from tests.features.made_up import NOON, UNANSWERED, features, flows

YEAR = 365 * DAY
OFFSETS = [HOUR, 12 * HOUR, -12 * HOUR, 26 * HOUR, -26 * HOUR, YEAR, -YEAR]


@pytest.fixture(scope="module")
def office():
    beacon = attacks.beacon("10.0.1.12", START + 11 * HOUR, period=45)
    scan = attacks.slow_scan("10.0.1.13", START + 13 * HOUR, pause=10)
    return attacks.inject(scenarios.quiet(20_000), beacon, scan).with_columns(second=False)


@pytest.fixture(scope="module")
def branch():
    """It uses the same addresses, which is the harder case."""
    return scenarios.quiet(20_000, seed=1).with_columns(second=True)


def together(office, branch, seconds_per_turn=None):
    order = [written_at() // seconds_per_turn, "second"] if seconds_per_turn else written_at()
    return pl.concat([office, branch]).sort(order, maintain_order=True)


def shifted(traffic, offset):
    return traffic.with_columns(pl.col("time") + offset * pl.col("second"))


def frozen_from(traffic, hour, which=True):
    stopped = (written_at() > START + hour * HOUR) & which
    return traffic.with_columns(time=pl.when(stopped).then(START + hour * HOUR).otherwise("time"))


def faults(*frames):
    deriver = FlowFeatures(FeatureSettings())
    deriver.derive(pl.concat(frames))
    return deriver.clock_monitor.seen


def assert_attacks_stand_out(traffic):
    derived = features(traffic).hstack(traffic.select("attack_class"))
    assert derived.filter(attack_class="scan")["failed_targets"].max() > 150
    assert derived.filter(attack_class="beacon")["beacon"].median() > 30
    harmless = derived.filter(pl.col("attack_class").is_null())
    assert ((harmless["beacon"] > 3) | (harmless["failed_targets"] > 4)).mean() < 0.01


@pytest.mark.parametrize("offset", OFFSETS)
def test_a_second_sensors_wrong_clock_changes_next_to_nothing(office, branch, offset):
    traffic = together(office, branch)
    right, wrong = (
        features(each).select(FlowFeatures.numeric) for each in (traffic, shifted(traffic, offset))
    )
    assert np.isclose(wrong.to_numpy(), right.to_numpy(), rtol=0.25, atol=0.25).all(axis=1).mean() > 0.9
    assert_attacks_stand_out(shifted(traffic, offset))


@pytest.mark.parametrize("offset", OFFSETS)
@pytest.mark.parametrize("joins_at", [0, 12])
def test_sensors_may_take_turns_and_the_wrong_one_may_join_later(office, branch, offset, joins_at):
    traffic = together(office, branch.filter(pl.col("time") > START + joins_at * HOUR), seconds_per_turn=300)
    assert_attacks_stand_out(shifted(traffic, offset))
    assert "disagreement" in faults(shifted(traffic, offset))


@pytest.mark.parametrize("offsets", [(0, YEAR), (YEAR, 0), (0, 12 * HOUR, -26 * HOUR)])
def test_sensors_that_strictly_alternate_each_keep_their_own_time(offsets):
    times = NOON + np.arange(900.0)
    hosts = [f"10.0.0.{place + 1}" for place in range(len(offsets))]
    mixed = features(flows(time=(times[:, None] + offsets).ravel(), src_ip=hosts * len(times)))
    alone = features(flows(time=times))["src_flows"][-1]
    assert mixed["src_flows"].tail(len(hosts)).to_list() == pytest.approx([alone] * len(hosts), rel=0.01)


def test_a_sensor_that_catches_up_on_a_backlog_does_not_hurry_another():
    steps = np.arange(900.0)
    times = np.stack([NOON + steps, NOON - 30 * DAY + 60 * steps], axis=1).ravel()
    mixed = features(flows(time=times, src_ip=["10.0.0.1", "10.0.0.2"] * len(steps)))
    assert mixed["src_flows"][-2] == pytest.approx(features(flows(time=NOON + steps))["src_flows"][-1], 0.01)


@pytest.mark.parametrize("hour", [0, 9, 12])
def test_counts_stay_ordinary_when_the_clock_freezes(office, hour):
    running, frozen = features(office), features(frozen_from(office, hour))
    for name in ("src_flows", "src_peers", "pair_flows", "dst_flows"):
        assert (frozen[name] > running[name].max()).mean() < 0.02
    assert_attacks_stand_out(frozen_from(office, hour))
    assert set(faults(frozen_from(office, hour))) == {"frozen"}


def test_a_second_sensor_may_freeze(office, branch):
    traffic = frozen_from(together(office, branch), 9, pl.col("second"))
    assert_attacks_stand_out(traffic)
    assert "frozen" in faults(traffic)


def test_a_scan_within_one_rounded_second_is_not_a_frozen_clock():
    scan = flows(dst_ip=dotted(0x0A010000 + np.arange(3000)), **UNANSWERED)
    assert features(scan)["src_flows"][-1] == pytest.approx(3000, rel=1e-3)
    assert not faults(scan)


def test_a_day_stamped_a_year_ahead_does_not_harm_the_next(office, branch):
    yesterday = shifted(branch, -DAY)
    right, wrong = (
        features(before, office).tail(office.height).select(FlowFeatures.numeric).to_numpy()
        for before in (yesterday, shifted(yesterday, YEAR))
    )
    assert np.isclose(wrong, right, rtol=0.1, atol=0.1).all(axis=1).mean() > 0.95
    assert "back by 365 days" in faults(shifted(yesterday, YEAR), office)["jump"]


@pytest.mark.parametrize(
    ("offset", "size"), [(HOUR, "minutes"), (-26 * HOUR, "26 hours"), (YEAR, "365 days")]
)
def test_the_report_says_how_far_apart_the_clocks_are(office, branch, offset, size):
    assert f"{size} apart" in faults(shifted(together(office, branch), offset))["disagreement"]


def test_right_clocks_rounded_times_silences_and_timeouts_are_no_fault(office, branch):
    assert not faults(together(office, branch, seconds_per_turn=300))
    assert not faults(office.with_columns(pl.col("time") // 60 * 60))
    assert not faults(office, shifted(branch, 4 * DAY))
    assert not faults(office.with_columns(pl.col("time") - HOUR * (pl.col("index") % 20 == 0)))


def test_a_baseline_of_another_year_is_no_fault(office, branch):
    baseline, stream = FlowFeatures(FeatureSettings()), FlowFeatures(FeatureSettings())
    baseline.derive(shifted(branch, YEAR))
    stream.restore(baseline.dump())
    stream.derive(office)
    assert not stream.clock_monitor.seen


def test_a_fault_is_current_until_the_clock_has_been_put_right(office, branch):
    deriver = FlowFeatures(FeatureSettings())
    morning = branch.filter(pl.col("time") < START + 8 * HOUR)
    traffic = shifted(together(office, morning), 12 * HOUR + YEAR)
    deriver.derive(traffic.head(2 * morning.height))
    assert deriver.clock_monitor.current["kind"] == "disagreement"
    deriver.derive(traffic[2 * morning.height :])
    assert deriver.clock_monitor.current is None


def test_wrong_clocks_give_the_same_features_across_restarts(office, branch):
    traffic = shifted(frozen_from(together(office, branch), 9, pl.col("second")), YEAR)
    stored, parts = None, []
    for batch in traffic.iter_slices(4999):
        deriver = FlowFeatures(FeatureSettings())
        if stored:
            deriver.restore(snapshot.decode(stored))
        parts.append(deriver.derive(batch))
        stored = snapshot.encode(deriver.dump())
    assert pl.concat(parts).equals(FlowFeatures(FeatureSettings()).derive(traffic))
