"""`adaptive` on flows, with no labels: synthetic attacks, and public captures."""

import numpy as np
import polars as pl
import pytest

from benchmarks import label_free, streams
from streamids.detectors.building import build_detector
from streamids.detectors.settings import DetectorSettings
from streamids.features.encoder import Encoder
from streamids.features.settings import FeatureSettings
from streamids.formats.records import ATTACK, BENIGN, FLOW
from streamids.synthetic import attacks, scenarios


def run(flows):
    encoder = Encoder(FLOW, FeatureSettings())
    rows = encoder.encode(flows)
    detector = build_detector(encoder.space, DetectorSettings(detector="adaptive", inline_labels="none"))
    state, scores = detector.run(detector.init(), rows)
    return scores, np.array(encoder.space.numeric + encoder.space.categorical), detector.explain(state, rows)


@pytest.fixture(scope="module")
def demo():
    flows = scenarios.demo()
    return flows, *run(flows)


@pytest.mark.parametrize(
    ("attack", "drivers"),
    [
        ("exfiltration", {"upload", "src_bytes"}),
        ("beacon", {"beacon"}),
        ("scan", {"failed_targets"}),
        ("flood", {"dst_flows", "dst_peers"}),
    ],
)
def test_an_attack_is_flagged_and_explained_by_what_makes_it_one(demo, attack, drivers):
    flows, scores, names, explanation = demo
    own = flows["attack_class"].eq_missing(attack).to_numpy()
    assert scores.anomaly[own].mean() > 0.8
    first = names[explanation.share[own & scores.anomaly].argmax(axis=1)]
    assert np.isin(first, list(drivers)).mean() > 0.8


@pytest.mark.parametrize("starts", [True, False])
def test_a_sensor_that_starts_or_stops_giving_fields_is_no_attack(starts):
    flows = scenarios.quiet(30_000)
    given = (pl.int_range(pl.len()) >= 15_000) == starts
    fields = ("service", "state", "tcp_flags", "duration")
    scores, *_ = run(flows.with_columns(pl.when(given).then(name).alias(name) for name in fields))
    assert scores.anomaly[15_000:].mean() < 0.01


def test_a_beacon_that_starts_during_warm_up_is_not_followed():
    flows = scenarios.quiet(8000)
    beacon = attacks.beacon(flows["src_ip"].mode()[0], flows["time"][300], hours=8)
    flows = attacks.inject(flows, beacon)
    scores, *_ = run(flows)
    calls = scores.anomaly[(flows["label"] == ATTACK).to_numpy() & ~scores.warming_up]
    # A young model's threshold is cautious, so the first calls may pass. They must not become normal.
    assert calls[len(calls) // 2 :].mean() > 0.95


def test_warm_up_ends_and_a_scan_is_flagged_where_nearly_all_flows_are_the_scan():
    flows = scenarios.quiet(8000)[4000:4700]
    start, end = flows["time"].quantile(0.02), flows["time"].quantile(0.98)
    scan = attacks.slow_scan(flows["src_ip"].mode()[0], start, pause=(end - start) / 9000, probes=9000)
    flows = attacks.inject(flows, scan)
    scores, *_ = run(flows)
    # The few probes that find an open port are ordinary flows. The others put the scan in an alert.
    failed = (flows["label"] == ATTACK) & flows["state"].is_in(["unanswered", "refused"])
    assert scores.anomaly[failed.to_numpy()][-2000:].all()


@pytest.mark.usefixtures("data")
class TestPublicCaptures:
    def test_after_a_baseline_it_finds_the_attacks_and_little_else(self):
        parts = (streams.split(streams.load(name)) for name in streams.ZEEK)
        runs = [label_free.judge(rest, 0, baseline) for baseline, rest in parts]
        assert min(map(label_free.area, runs)) >= 0.98
        assert np.mean([label_free.flagged(judged, label=ATTACK) for judged in runs]) >= 0.95
        assert np.mean([label_free.flagged(judged, label=BENIGN) for judged in runs]) <= 0.02

    @pytest.mark.parametrize("rate", [0.001, 0.01])
    @pytest.mark.parametrize("name", streams.ATTACK_FREE)
    def test_from_a_cold_start_the_false_alarm_rate_holds_on_a_quiet_day(self, name, rate):
        assert label_free.flagged(label_free.judge(streams.load(name), 0, false_alarm_rate=rate)) <= 3 * rate

    def test_a_host_that_slept_through_warm_up_is_not_flagged_for_good(self):
        judged = label_free.judge(streams.load("ctu-normal-42"), 0)
        assert label_free.flagged(judged.tail(8000), label=BENIGN) < 0.15

    def test_from_a_cold_start_on_an_infected_network_later_attacks_are_flagged(self):
        judged = label_free.judge(streams.load("iot23-34-1"), 0)
        assert label_free.flagged(judged, attack_class="DDoS") > 0.95
        assert label_free.flagged(judged, attack_class="PartOfAHorizontalPortScan") > 0.1
